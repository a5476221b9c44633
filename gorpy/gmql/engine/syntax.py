"""An operator's parameters, and the forms that several operators take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from gorpy.errors import Span, suggestion
from gorpy.formats.gdm.schema import COORDINATES, RegionField, RegionSchema
from gorpy.gmql.engine.plan import DatasetNode
from gorpy.language.tokens import Token, Tokens, syntax_error

T = TypeVar("T")
D = TypeVar("D")

TOKEN = r"""(?x)
    (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? (?![\w.]) )
  | (?P<name> [\w$?][\w.|?]* )
  | (?P<string> '[^'\n\t]*' | "[^"\n\t]*" )
  | (?P<mark> [=!<>]= | [-+*/()<>=,;:] )
"""
BLANK = r"(?:\s+|#[^\n]*)*"
UNNAMED = ""


def tokens_of(text: str) -> Tokens:
    """Return a reader of the tokens of GMQL text, which skips blanks and # comments."""
    return Tokens(text, TOKEN, BLANK)


class OperatorInput(NamedTuple):
    """A dataset that an operator is applied to, with the name that the script calls it by."""

    name: str  # of its variable
    dataset: DatasetNode


class Parameters:
    """The parameters between an operator's brackets.

    Making this takes them from the tokens, but each is parsed only when it is asked for.
    """

    def __init__(self, tokens: Tokens, operator: Span, variables: Mapping[str, DatasetNode]) -> None:
        self.tokens, self.operator, self.variables = tokens, operator, variables
        self._found: dict[str, tuple[Span, int]] = {}
        tokens.expect("(")
        while not tokens.accept(")"):
            if not tokens.accept(";"):
                self._note()

    def _note(self) -> None:
        tokens, start = self.tokens, self.tokens.at
        first = tokens.take()
        name = first.text.lower() if first.kind == "name" and tokens.accept(":") else UNNAMED
        if not name:
            tokens.at = start
        if name in self._found or (self._found and not name):
            problem = f"{name} is given twice" if name else "only the first parameter may lack a name"
            raise syntax_error(problem, first.span)
        self._found[name], depth = (first.span, tokens.at), 0
        while (token := tokens.peek()).text != ";" and (depth or token.text != ")"):
            if token.kind == "end":
                raise tokens.unexpected(")")
            depth += {"(": 1, ")": -1}.get(tokens.take().text, 0)

    def allow(self, *names: str) -> None:
        """Fail if a parameter other than these was given. UNNAMED stands for the first one, if it has no name."""
        for name, (span, _) in self._found.items():
            if name not in names:
                problem = f"no parameter {name}" if name else "no parameter without a name"
                cure = suggestion(name, names) + f"It has: {', '.join(filter(None, names)) or 'no named ones'}."
                raise syntax_error(f"{self.operator.text} has {problem}", span, cure)

    def has(self, *names: str) -> bool:
        """Say whether any of these parameters was given."""
        return any(name in self._found for name in names)

    def __bool__(self) -> bool:
        return bool(self._found)

    def read(self, name: str, parse: Callable[[Tokens], T], default: D) -> T | D:
        """Parse a parameter's value with `parse`, or return the default if it was not given."""
        if name not in self._found:
            return default
        tokens, after = self.tokens, self.tokens.at
        tokens.at = self._found[name][1]
        value = parse(tokens)
        tokens.expect(";", ")")
        tokens.at = after
        return value

    def listed(self, name: str, parse: Callable[[Tokens], T]) -> list[T]:
        """Parse a parameter as a list with commas between its items. The list is empty if it was not given."""
        return self.read(name, lambda tokens: tokens.listed(lambda: parse(tokens)), list[T]())

    def misuse(self, problem: str) -> Exception:
        """Return an error that points at the operator, and whose message is its name followed by `problem`."""
        return syntax_error(f"{self.operator.text} {problem}", self.operator)


def word(tokens: Tokens, wanted: str = "a name") -> Token:
    """Take a name, which loses its quotes if it has any. `wanted` tells an error message what was expected."""
    if tokens.peek().kind not in ("name", "string"):
        raise tokens.unexpected(wanted)
    token = tokens.take()
    return token if token.kind == "name" else token._replace(span=token.span.part(1, len(token.text) - 1))


def name(tokens: Tokens) -> str:
    """Take a name, perhaps in quotes, and return its text."""
    return word(tokens).text


def integer(tokens: Tokens) -> int:
    """Parse a whole number, which may have a sign."""
    sign = -1 if tokens.accept("-", "+") == "-" else 1
    return sign * count(tokens)


def count(tokens: Tokens) -> int:
    """Parse a whole number that has no sign and at most 18 digits."""
    text = tokens.peek().text
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise tokens.unexpected("a whole number")
    return int(tokens.take().text)


def variable(tokens: Tokens, variables: Mapping[str, DatasetNode]) -> OperatorInput:
    """Parse the name of a variable that has been assigned, and return it with its dataset."""
    token = word(tokens, "a variable")
    if token.text not in variables:
        cure = suggestion(token.text, variables) + "Only SELECT can read a stored dataset."
        raise syntax_error(f"there is no variable {token.text}", token.span, cure)
    return OperatorInput(token.text, variables[token.text])


def field_number(token: Token, schema: RegionSchema) -> int:
    """Return the index in the schema of the field that a token gives by name, or by position as $0, $1 and so on."""
    names = [field.name for field in schema]
    if token.text in names:
        return names.index(token.text)
    if token.text in (by_position := [f"${number}" for number in range(len(names))]):
        return by_position.index(token.text)
    cure = suggestion(token.text, names) + f"The fields here are: {', '.join(names[:40]) or 'none'}."
    raise syntax_error(f"there is no field {token.text}", token.span, cure)


def field(schema: RegionSchema, tokens: Tokens) -> int:
    """Parse the name of a field, and return its index in the schema."""
    return field_number(word(tokens, "a field"), schema)


def with_new(parameters: Parameters, schema: RegionSchema, new: Sequence[RegionField]) -> RegionSchema:
    """Return the schema with more fields. Fail if one has the name of a coordinate or of another field."""
    for each in new:
        if each.name in (*COORDINATES, *(known.name for known in schema)):
            raise parameters.misuse(f"would give a second field {each.name}")
        schema = (*schema, each)
    return schema
