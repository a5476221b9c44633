"""The nodes of an expression. They say what was written; `expressions` decides what it means."""

from __future__ import annotations

from collections.abc import Sequence

from gorpy.errors import Place


class Node:
    def __init__(self, place: Place, operands: Sequence[Node] = ()) -> None:
        self.place, self.operands = place, operands


class Literal(Node):
    def __init__(self, place: Place, value: int | float | bytes) -> None:
        super().__init__(place)
        self.value = value


class Column(Node):
    """`number` is None for #rc. `forced` is s, i or f, as in #3s."""

    def __init__(self, place: Place, number: int | None, forced: str = "") -> None:
        super().__init__(place)
        self.number, self.forced = number, forced


class Arithmetic(Node):
    """Operands with + - * / or ^ between them, worked from the left. With a single operand: a sign, or brackets."""

    def __init__(self, place: Place, operands: Sequence[Node], operators: Sequence[str]) -> None:
        super().__init__(place, operands)
        self.operators = operators


class Call(Node):
    """A function, or one of the tests that are written otherwise: AND, OR, NOT, IN, INDAG, LIKE, RLIKE, ~."""

    def __init__(self, place: Place, name: str, operands: Sequence[Node]) -> None:
        super().__init__(place, operands)
        self.name = name


class Comparison(Node):
    def __init__(self, place: Place, operator: str, operands: Sequence[Node]) -> None:
        super().__init__(place, operands)
        self.operator = operator
