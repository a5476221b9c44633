"""Notebook support: a result as an HTML table, and the cell magic %%gor."""

from __future__ import annotations

import re
from html import escape
from typing import Any

from gorpy.api.session import Session
from gorpy.data.batch import limit_rows
from gorpy.errors import UsageError
from gorpy.execution.stream import Stream
from gorpy.language.scanning import QUOTED, without_comments
from gorpy.language.statements import relations_in

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 20, 60, 80


def as_html(stream: Stream) -> str:
    """Render a stream's first rows as an HTML table. Only those rows are read."""
    rows = [row for batch in limit_rows(stream.batches(), SHOWN_ROWS + 1) for row in batch.joined_rows().values()]

    def line(tag: str, cells: list[str]) -> str:
        shown = (
            cell[:SHOWN_CHARACTERS] + "…" if len(cell) > SHOWN_CHARACTERS else cell for cell in cells[:SHOWN_COLUMNS]
        )
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in shown) + "</tr>"

    body = "".join(line("td", row.decode(errors="replace").split("\t")) for row in rows[:SHOWN_ROWS])
    count = f"The first {SHOWN_ROWS} rows" if len(rows) > SHOWN_ROWS else f"{len(rows)} row(s)"
    width = f"{len(stream.schema)} column(s)"
    if len(stream.schema) > SHOWN_COLUMNS:
        width = f"{SHOWN_COLUMNS} of {width}"
    # MathJax would take the text between two dollar signs for a formula.
    table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", stream.schema.names)}</thead>'
    return f"{table}<tbody>{body}</tbody></table><p>{count}, {width}</p>"


def add_magic(shell: Any) -> None:
    """Register the cell magic %%gor with an IPython shell."""

    def gor(line: str, cell: str) -> object:
        """%%gor [name] [--session name]

        Run the cell as a query, and show its rows; or put them, as a pandas DataFrame, in the variable of this name.
        [name] is a DataFrame of the notebook, and $name a variable's value.
        """
        found, variables = re.fullmatch(r"\s*(\w+)?\s*(?:--session\s+(\w+))?\s*", line), shell.user_ns
        session = found and (variables.get(found[2]) if found[2] else Session())
        if not found or not isinstance(session, Session):
            raise UsageError(f"Cannot read '{line}'.", "Write: %%gor [name] [--session name_of_a_Session]")
        text = without_comments(cell)
        made = set(re.findall(r"(?i)\bcreate\s+(\w+)", text))
        tables = {
            name: variables[name] for each in relations_in(text) if (name := each[1:-1]) in variables.keys() - made
        }
        params = {name: variables[name] for name in re.findall(rf"{QUOTED}|\$(\w+)", text) if name in variables}
        result = session.query(cell, tables=tables, params=params)
        if found[1]:
            variables[found[1]] = result.to_pandas()
        return None if found[1] else result

    shell.register_magic_function(gor, "cell")
