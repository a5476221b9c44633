"""The part of FreeMarker that reports use. Text is first parsed into closures, which are then given the names' values.

A value is text, a float, a bool, a list, a dictionary or a function. None stands for one that is not defined.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from gorpy.errors import ParsingError, excerpt
from gorpy.language.macros import MAX_CHARACTERS
from gorpy.language.scanning import QUOTED

Names = dict[str, Any]
Value = Callable[[Names], Any]
Piece = Callable[[Names], Iterator[str]]

MARKUP = (
    rf"(?s)<#--.*?-->|\$\{{(?P<value>(?:{QUOTED}|[^}}])*+)\}}"
    rf"|<(?P<tag>/?[#@]\w*)(?P<rest>(?:{QUOTED}|\([^()]*\)|[^>])*+)>|(?P<unclosed>\$\{{|</?#[a-z-])"
)
TOKEN = rf"\s*({QUOTED}|\d+(?:\.\d+)?|\w+|\?\?|[=!<>]=|&&|\|\||\S)"
LEVELS: list[dict[str, Callable[[Any, Any], Any]]] = [
    {"==": operator.eq, "=": operator.eq, "!=": operator.ne},
    {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
    | {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le},
    {"+": lambda a, b: _text(a) + _text(b) if str in (type(a), type(b)) else a + b, "-": operator.sub},
    {"*": lambda a, b: float.__mul__(a, b + 0.0), "/": operator.truediv},
]
BUILT_INS: dict[str, Callable[..., Any]] = {
    "upper_case": lambda value: _text(value).upper(),
    "lower_case": lambda value: _text(value).lower(),
    "trim": lambda value: _text(value).strip(),
    "contains": lambda value, part: part in _text(value),
    "replace": lambda value, old, new: _bounded(_text(value).replace(old, new)),
    "split": lambda value, separator: _text(value).split(separator),
    "number": float,
    "c": lambda value: _text(value),
    "string": lambda value: _text(value),
    "int": lambda value: float(int(value + 0.0)),
    "length": lambda value: float(len(_text(value))),
    "starts_with": lambda value, part: _text(value).startswith(part),
    "ends_with": lambda value, part: _text(value).endswith(part),
    "index_of": lambda value, part: float(_text(value).find(part)),
    "keep_before": lambda value, part: _text(value).partition(part)[0],
    "keep_after": lambda value, part: _text(value).partition(part)[2],
    "size": lambda value: float(len(_list(value))),
    "first": lambda value: _item(value, 0.0),
    "last": lambda value: _item(_list(value)[::-1], 0.0),
    "reverse": lambda value: _list(value)[::-1],
    "join": lambda value, separator: _bounded(_text(separator).join(map(_text, _list(value)))),
    "seq_contains": lambda value, item: item in _list(value),
}
# What ?name gives on the variable of a <#list>, from the item's number and the count of items.
LOOP_FACTS: dict[str, Callable[[int, int], Any]] = {
    "index": lambda number, count: float(number),
    "counter": lambda number, count: number + 1.0,
    "has_next": lambda number, count: number + 1 < count,
    "is_first": lambda number, count: number == 0,
    "is_last": lambda number, count: number + 1 == count,
}


class Undefined(ValueError):
    """The error for using a value that is not defined. Round brackets catch it, so that (a.b)?? can test for it."""


def render_template(template: str, names: Mapping[str, Any], file: str) -> str:
    """Render a template with these names' values. Any error becomes a ParsingError that names the `file`."""
    scopes: set[object] = set()

    def skip(text: str, scope: object = None) -> str:
        is_first = scope not in scopes
        scopes.add(scope)
        return "" if is_first else text

    try:
        pieces, size = [], 0
        for piece in Template(template).block()[0]({"skip": skip, **names}):
            pieces.append(piece)
            size += len(piece) + 1
            if size > MAX_CHARACTERS:
                raise ValueError(f"it expands to more than {MAX_CHARACTERS >> 20} MB")
        return "".join(pieces)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ParsingError(f"In the template of {file}: {error}.") from error


def _bounded(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a value has more than {MAX_CHARACTERS >> 20} MB")
    return text


def _text(value: Any) -> str:
    if type(value) not in (str, float):
        raise ValueError("only text and numbers can be written; an argument needs .val")
    return _bounded(value if isinstance(value, str) else repr(value).removesuffix(".0"))


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"'{excerpt(str(value))}' is not a list, such as x?split(\",\") gives")
    return value


def _item(value: Any, number: float) -> Any:
    """Give an item of a list, counted from 0; or None, which is not defined, if it has none such."""
    return _list(value)[int(number)] if 0 <= number < len(_list(value)) else None


def _truth(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"'{excerpt(str(value))}' is not true or false")
    return value


class Template:
    """The parser of a template's text and directives, which turns them into closures that yield text."""

    def __init__(self, text: str) -> None:
        self._text, self._marks, self._at = text, re.finditer(MARKUP, text), 0

    def block(self, *ends: str) -> tuple[Piece, str, str]:
        """Parse up to one of the tags in `ends`, or else to the end of the text.

        Return the block's closure, the tag that ended it, and the rest of the text within that tag.
        """
        pieces: list[Piece] = []

        def run(names: Names) -> Iterator[str]:
            return (text for piece in pieces for text in piece(names))

        for mark in self._marks:
            pieces.append(_constant(self._text[self._at : mark.start()]))
            self._at = mark.end()
            if mark["unclosed"]:
                raise ValueError(f"{mark[0]} is never closed")
            if mark["tag"] in ends:
                return run, mark["tag"], mark["rest"]
            if mark["tag"]:
                pieces.append(self._directive(mark["tag"], mark["rest"].removesuffix("/")))
            elif mark["value"] is not None:
                pieces.append(_written(_parsed(mark["value"])))
        if ends:
            raise ValueError(f"<{ends[-1]}> is missing")
        pieces.append(_constant(self._text[self._at :]))
        return run, "", ""

    def _directive(self, tag: str, rest: str) -> Piece:
        if tag == "#if":
            return self._choice(rest)
        if tag == "#list" and (found := re.fullmatch(r"(?s)(.+)\sas\s+(\w+)\s*", rest)):
            return _loop(_parsed(found[1]), found[2], self._loop_body(found[2]))
        if tag == "#assign" and (found := re.fullmatch(r"(?s)\s*(\w+)\s*=(.+)", rest)):
            return _assignment(found[1], _parsed(found[2]))
        raise ValueError(f"<{tag}{excerpt(rest, 40)}> is not supported here")

    def _loop_body(self, name: str) -> Piece:
        """Parse the body of a <#list>. What follows <#sep> is written only between the items."""
        body, tag, _ = self.block("#sep", "/#list")
        if tag == "/#list":
            return body
        between, tag, _ = self.block("/#sep", "/#list")
        after = self.block("/#list")[0] if tag == "/#sep" else _constant("")
        return lambda names: chain(body(names), between(names) if names[f"{name}_has_next"] else (), after(names))

    def _choice(self, condition: str) -> Piece:
        test, (chosen, tag, rest) = _parsed(condition), self.block("#elseif", "#else", "/#if")
        if tag == "#elseif":
            other = self._choice(rest)
        elif tag == "#else":
            other = self.block("/#if")[0]
        else:
            other = _constant("")
        return lambda names: (chosen if _truth(test(names)) else other)(names)


def _constant(text: str) -> Piece:
    return lambda names: iter([text])


def _written(value: Value) -> Piece:
    return lambda names: iter([_text(value(names))])


def _loop(items: Value, name: str, body: Piece) -> Piece:
    def run(names: Names) -> Iterator[str]:
        listed, outer = _list(items(names)), names.get(name)
        for number, names[name] in enumerate(listed):
            names |= {f"{name}_{fact}": find(number, len(listed)) for fact, find in LOOP_FACTS.items()}
            yield from body(names)
        names[name] = outer

    return run


def _assignment(name: str, value: Value) -> Piece:
    def run(names: Names) -> Iterator[str]:
        names[name] = value(names)
        yield ""

    return run


def _parsed(text: str) -> Value:
    parser = TemplateExpression(text)
    value = parser.disjunction()
    if parser.tokens:
        raise parser.unsupported()
    return value


class TemplateExpression:
    """The parser of one FreeMarker expression, which turns it into a closure over the names' values."""

    def __init__(self, text: str) -> None:
        self._text, self.tokens = text.strip(), re.findall(TOKEN, text)[::-1]

    def unsupported(self) -> ValueError:
        """Return the error for the next token, which the parser cannot take."""
        return ValueError(f"{self.tokens[-1] if self.tokens else 'the end'} is not supported in {excerpt(self._text)}")

    def _take(self, *tokens: str) -> str:
        return str(self.tokens.pop()) if self.tokens and self.tokens[-1] in tokens else ""

    def _name(self) -> str:
        if not (self.tokens and self.tokens[-1].isidentifier()):
            raise self.unsupported()
        return str(self.tokens.pop())

    def disjunction(self) -> Value:
        """Parse a full expression: operands joined by ||, the loosest operator."""
        first = self._conjunction()
        rest = self.disjunction() if self._take("||") else None
        return (lambda names: _truth(first(names)) or _truth(rest(names))) if rest else first

    def _conjunction(self) -> Value:
        first = self._binary(0)
        rest = self._conjunction() if self._take("&&") else None
        return (lambda names: _truth(first(names)) and _truth(rest(names))) if rest else first

    def _binary(self, level: int) -> Value:
        if level == len(LEVELS):
            return self._unary()
        value = self._binary(level + 1)
        while sign := self._take(*LEVELS[level]):
            combine = LEVELS[level][sign]
            value = _applied(_coercing(combine) if level < 2 else combine, [value, self._binary(level + 1)])
        return value

    def _unary(self) -> Value:
        if sign := self._take("!", "-"):
            return _applied((lambda value: not _truth(value)) if sign == "!" else operator.neg, [self._unary()])
        value = self._operand()
        while sign := self._take(".", "(", "[", "??", "?", "!"):
            value = self._followed(value, sign)
        return self._defined(value)

    def _followed(self, value: Value, sign: str) -> Value:
        if sign == ".":
            key = self._name()
            return lambda names: found.get(key) if isinstance(found := value(names), dict) else None
        if sign == "(":
            return _applied(lambda function, *given: function(*given), [self._defined(value), *self._arguments()])
        if sign == "[":
            return _applied(_item, [self._defined(value), *self._arguments("]")])
        if sign == "!":
            has_fallback = self.tokens and re.match(r"""[\w'"(]""", self.tokens[-1])
            fallback = self._unary() if has_fallback else lambda names: ""
            return lambda names: fallback(names) if (found := value(names)) is None else found
        name = "??" if sign == "??" else self._name()
        if name in ("??", "has_content"):
            return lambda names: value(names) not in ((None,) if name == "??" else (None, "", [], {}))
        if name not in BUILT_INS:
            raise ValueError(f"?{name} is not supported")
        return _applied(BUILT_INS[name], [self._defined(value), *(self._arguments() if self._take("(") else [])])

    def _defined(self, value: Value) -> Value:
        def checked(names: Names) -> Any:
            if (found := value(names)) is None:
                raise Undefined(f"something in {excerpt(self._text)} is empty or not defined; test it with ??")
            return found

        return checked

    def _arguments(self, closer: str = ")") -> list[Value]:
        values: list[Value] = []
        while not self._take(closer):
            if values and not self._take(","):
                raise self.unsupported()
            values.append(self.disjunction())
        return values

    def _operand(self) -> Value:
        if self._take("("):
            inner = self._arguments()
            if len(inner) != 1:
                raise self.unsupported()
            return partial(_if_defined, inner[0])
        if self._take("["):
            return _applied(lambda *items: list(items), self._arguments("]"))
        if self.tokens and len(self.tokens[-1]) > 1 and self.tokens[-1][0] in "'\"":
            text = re.sub(r"\\(.)", lambda c: {"n": "\n", "t": "\t"}.get(c[1], c[1]), self.tokens.pop()[1:-1])
            inside = Template(text).block()[0]
            return lambda names: "".join(inside(names))
        if self.tokens and self.tokens[-1][0].isdigit():
            number = float(self.tokens.pop())
            return lambda names: number
        name = self._name()
        if self.tokens[-1:] == ["?"] and self.tokens[-2:-1] and self.tokens[-2] in LOOP_FACTS:
            self._take("?")
            name += "_" + self._name()  # as the older spelling has it
        return lambda names: name == "true" if name in ("true", "false") else names.get(name)


def _if_defined(value: Value, names: Names) -> Any:
    try:
        return value(names)
    except Undefined:
        return None


def _applied(function: Callable[..., Any], operands: list[Value]) -> Value:
    return lambda names: function(*(operand(names) for operand in operands))


def _coercing(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Wrap a comparison so that text beside a number is read as one, since even a numeric argument arrives as text."""
    return lambda a, b: compare(float(a), float(b)) if float in (type(a), type(b)) else compare(a, b)
