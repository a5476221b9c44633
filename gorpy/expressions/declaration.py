"""How a function is declared, and found by its name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

from gorpy.data.schema import Schema
from gorpy.errors import Span
from gorpy.execution.context import Context
from gorpy.execution.stream import Pace
from gorpy.expressions.rows import Form, Values

# The modules of gorpy.expressions.functions, in the order in which a name is looked for.
FAMILIES = (
    "logic",
    "arithmetic",
    "text",
    "conversion",
    "matching",
    "searching",
    "lists",
    "mapping",
    "tags",
    "sequence",
    "statistics",
    "genotypes",
    "probabilities",
    "dates",
    "control",
)


# The functions that remember earlier rows, or have effects.
PACES = dict.fromkeys(["ONCE", "IOOA"], Pace.IN_TURN) | dict.fromkeys(["EVAL", "SYSTEM", "SLEEP"], Pace.ROW_BY_ROW)

Bodies = Mapping[str, Callable[..., Values]]  # by signature


class Signature(NamedTuple):
    """Written as "text, int -> text".

    A parameter is a form, or one of these:

    - `lazy` and a form: the body gets an Evaluator.
    - `literal`: a text literal, which the body gets as bytes.
    - `setting`: text that seldom varies, such as a pattern. The body gets bytes, and is called for each value.
    - `constant`: text that may not depend on the row. It goes to the function's `setup`, and not to the body.

    `...` after the last lets it repeat. A first parameter `rows` takes no argument, and gets the Rows.
    """

    text: str
    body: Callable[..., Values]

    @property
    def result(self) -> Form:
        return Form(self.text.partition("->")[2].strip())

    @property
    def takes_rows(self) -> bool:
        return self.text.startswith("rows")

    @property
    def shown(self) -> str:
        return self.text.removeprefix("rows").lstrip(", ").replace("lazy ", "").replace("setting", "text")

    def parameters(self, count: int) -> list[str] | None:
        """A parameter for each of so many arguments; None if the number is wrong."""
        listed = self.text.partition("->")[0]
        names = [name.strip(" .") for name in listed.split(",") if name.strip()][self.takes_rows :]
        names += names[-1:] * (count - len(names)) if "..." in listed else []
        return names if len(names) == count else None


class CallSite(NamedTuple):
    """One call of a function in a query. `current` is the column that #rc stands for."""

    context: Context
    schema: Schema
    current: int | None
    span: Span


class Function(NamedTuple):
    """Of its signatures, the first that fits is used. `orders` marks one that must compare gaps as numbers.

    `setup` is called once for each CallSite, with the `constant` arguments, before any row flows. What it gives is the
    body's first argument.
    """

    usage: str
    help: str
    example: str  # an expression on the demo's #dbsnp#
    signatures: Bodies
    orders: bool = False
    long: bool = False  # its integers are labelled L
    spelling: str = ""  # how a test is named in the tree, if not as in its usage
    setup: Callable[..., object] | None = None
    copies: bool = False  # it gets its numbers as Copied, and may give such
    varies: bool = False  # its value may differ from run to run, so a result that used it is not reused

    @property
    def name(self) -> str:
        return self.spelling or self.usage.partition("(")[0]

    @property
    def example_query(self) -> str:
        return f"gor #dbsnp# | top 1 | calc Result {self.example}"


@cache
def family(name: str) -> dict[str, Function]:
    return {function.name: function for function in import_module(f"gorpy.expressions.functions.{name}").FUNCTIONS}


def find_function(name: str) -> Function | None:
    return next((family(module)[name] for module in FAMILIES if name in family(module)), None)


def all_functions() -> Iterator[Function]:
    for module in FAMILIES:
        yield from family(module).values()
