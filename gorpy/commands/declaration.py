"""How a command is declared. Parsing, errors, help, completion and the manual all come from this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gorpy.commands.call import Call
    from gorpy.execution.stream import Stream

MANY = 1 << 30


class Role(Enum):
    SOURCE = "source"
    STEP = "step in GOR and NOR"
    GOR_STEP = "step in GOR"
    NOR_STEP = "step in NOR"
    SOURCE_OR_STEP = "source or step"

    @property
    def is_source(self) -> bool:
        return self in (Role.SOURCE, Role.SOURCE_OR_STEP)


class Effect(Enum):
    """What a command does beside giving rows."""

    NONE = "nothing"
    WRITES = "write a file"
    RUNS = "run a program or a database's statement"


class Option(NamedTuple):
    """`usage` is the option's name, and then a word for its value if it takes one."""

    usage: str
    help: str

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def takes_value(self) -> bool:
        return " " in self.usage


class Command(NamedTuple):
    """`usage` starts with the command's name. `help` starts with a sentence that can stand alone.

    `examples` are queries on the demo project; the manual shows what they print.
    """

    usage: str
    help: str
    body: Callable[[Call], Stream]
    examples: Sequence[str]
    role: Role = Role.STEP
    options: Sequence[Option] = ()
    arguments: tuple[int, int] = (0, 0)  # the fewest and the most
    has_expression: bool = False  # so a word that starts with - is an argument, unless it is one of the options
    needs_types: bool = False  # its input gets column types
    needs_order: bool = False  # in GOR, its input's order is checked
    takes_steps: bool = False  # it is given the steps after it, and runs them itself
    effect: Effect = Effect.NONE

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def summary(self) -> str:
        return " ".join(self.help.split()).partition(". ")[0].removesuffix(".") + "."

    def also_called(self, name: str, examples: Sequence[str]) -> Command:
        usage = name + self.usage.removeprefix(self.name)
        return self._replace(usage=usage, help=f"Another name for {self.name}.", examples=examples)
