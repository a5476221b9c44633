"""The two sides of a join."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.variants._alleles import REF
from gorpy.errors import ParsingError
from gorpy.streams.header import Header
from gorpy.streams.overlaps import Shape, Side

# Of several, the first in this order wins.
PLAIN_CONDITIONS = ("-segseg", "-segsnp", "-snpseg", "-snpsnp")


def join_sides(call: Call, right: Header) -> tuple[Side, Side]:
    """How each side's rows are read as intervals, from JOIN's options."""
    condition = next(filter(call.has, (*PLAIN_CONDITIONS, "-varseg", "-segvar")), None)
    if condition is None:
        raise call.misuse("A condition is needed: -snpsnp, -snpseg, -segsnp, -segseg, -varseg or -segvar.")
    left_shape = Shape.VAR if call.has("-varseg") else Shape(condition[1:4])
    right_shape = Shape.VAR if call.has("-segvar") else Shape(condition[4:])
    check_keys(call)
    return (
        _side(call, call.header, left_shape, "left", "-lstop", "-xl"),
        _side(call, right, right_shape, "right", "-rstop", "-xr"),
    )


def check_keys(call: Call) -> None:
    if call.has("-xl") != call.has("-xr"):
        raise ParsingError("-xl and -xr go together.", "", call.word("-xl", "-xr"))


def check_key_counts(call: Call, left: Side, right: Side) -> None:
    """Refuse lists of columns that cannot be compared one by one, since no row would ever match."""
    if len(left.keys) != len(right.keys):
        problem = f"-xl names {len(left.keys)} columns and -xr {len(right.keys)}, but they are compared in pairs."
        raise ParsingError(problem, "", call.word("-xr"))


def prefixed_names(call: Call, right: Header) -> list[str]:
    prefix = call.text("-rprefix")
    return [f"{prefix}_{name}" if prefix else name for name in right.names]


def _side(call: Call, header: Header, shape: Shape, name: str, stop: str, keys: str) -> Side:
    column = REF.column(call, header, name) if shape is Shape.VAR else call.column([stop], header)
    column = 2 if column is None else column
    if shape is not Shape.SNP and column >= len(header):
        raise ParsingError(f"The {name} side has only two columns, so its rows cannot be read as {shape.value}.")
    return Side(shape, column, call.columns(keys, header), call.has("-xcis"))
