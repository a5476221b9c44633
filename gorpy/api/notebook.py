"""Show a result in a notebook, as an HTML table."""

from __future__ import annotations

from html import escape

from gorpy.data.batch import limit_rows
from gorpy.execution.stream import Stream

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 20, 60, 80


def as_html(stream: Stream) -> str:
    """Render a stream's first rows as an HTML table. Only those rows are read."""
    rows = [row for batch in limit_rows(stream.batches(), SHOWN_ROWS + 1) for row in batch.printed_rows().values()]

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
