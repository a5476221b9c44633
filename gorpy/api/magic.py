"""The %%gor cell magic of IPython and Jupyter."""

from __future__ import annotations

import re
from typing import Any

from gorpy.api.session import Session
from gorpy.errors import Span, UsageError
from gorpy.language.parameters import TOKEN
from gorpy.language.scanning import cut, without_comments
from gorpy.language.statements import creation, is_creation, relations_in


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
        made = {creation(each)[0] for each in cut(Span.whole(text), ";") if is_creation(each)}
        tables = {name: variables[name] for each in relations_in(text) - made if (name := each[1:-1]) in variables}
        params = {name: variables[name] for token in re.findall(TOKEN, text) if (name := token[1:]) in variables}
        result = session.query(cell, tables=tables, params=params)
        if found[1]:
            variables[found[1]] = result.to_pandas()
        return None if found[1] else result

    shell.register_magic_function(gor, "cell")
