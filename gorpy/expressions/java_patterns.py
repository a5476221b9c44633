"""Java's regular expressions, rewritten for Python's `re`."""

from __future__ import annotations

import re
from functools import lru_cache

from gorpy.errors import ParsingError

CLASSES = {
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Upper": "A-Z",
    "Lower": "a-z",
    "Punct": r"!-/:-@\[-`{-~",
    "Space": r" \t\n\x0b\f\r",
    "Blank": r" \t",
    "XDigit": "0-9a-fA-F",
}
ESCAPES = {r"\z": r"\Z", r"\e": r"\x1b", r"\h": r"[ \t]"}
TOKEN = (
    r"\\Q.*?(?:\\E|$)|\\[pP]\{\w+\}|\\k<\w+>|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\.|"  # escapes
    r"\(\?<(?=[a-zA-Z])|\(\?[imsxu]*(?:-[imsx]+)?\)|&&|."  # a named group, flags, an intersection, any character
)


@lru_cache(256)
def java_pattern(pattern: str, ignore_case: bool = False) -> re.Pattern[str]:
    """Translate a Java regular expression and compile it with `re`. An invalid one is a ParsingError."""
    try:
        tokens = re.findall(TOKEN, pattern)[::-1]
        translated = _sequence(tokens)
        if tokens:
            raise re.error("unbalanced parenthesis")
        return re.compile(translated, re.ASCII | (re.IGNORECASE if ignore_case else 0))
    except (re.error, OverflowError, RecursionError) as error:
        raise ParsingError(f"The pattern {pattern} is not valid: {getattr(error, 'msg', error)}.") from error


def _sequence(tokens: list[str]) -> str:
    """Translate tokens, popped from the end of the list, up to the end of the current group.

    Java's (?i) holds from where it stands to the group's end, which `re` can only say with another group.
    """
    out = ""
    flags: list[str] = []
    while tokens and tokens[-1] != ")":
        token = tokens.pop()
        if token in ("(", "(?<"):
            out += ("(" if token == "(" else "(?P<") + _sequence(tokens) + (tokens.pop() if tokens else "")
        elif token.startswith("(?"):
            flags.append(token[:-1].replace("u", "") + ":")
            out += flags[-1]
        elif token == "|":
            out += ")" * len(flags) + "|" + "".join(flags)
        elif token == "[":
            out += _class(tokens)
        else:
            out += _escape(token)
    return out + ")" * len(flags)


def _class(tokens: list[str]) -> str:
    """Translate a character class to a pattern for one character.

    Nested classes are alternatives; && is a look-ahead.
    """
    negated = tokens[-1:] == ["^"] and tokens.pop()
    terms: list[list[str]] = [[]]
    plain = ""
    first = True
    while True:
        if not tokens:
            raise re.error("unclosed character class")
        token = tokens.pop()
        if token == "&&" or (token == "]" and not first):
            if plain:
                terms[-1].append(f"[{plain}]")
            if token == "]":
                break
            terms.append([])
            plain = ""
        elif token == "[":
            terms[-1].append(_class(tokens))
        elif (escaped := _escape(token)).startswith("["):
            terms[-1].append(escaped)
        else:
            plain += escaped if token[0] == "\\" or (token == "-" and plain[-1:] != "-") else re.escape(token)
        first = False
    *required, last = (term[0] if len(term) == 1 else f"(?:{'|'.join(term)})" for term in terms if term)
    if negated and not required and last.startswith("[") and not last.startswith("[^"):
        return "[^" + last[1:]
    pattern = "(?:" + "".join(f"(?={term})" for term in required) + last + ")" if required else last
    return f"(?:(?!{pattern}).)" if negated else pattern


def _escape(token: str) -> str:
    if token.startswith("\\Q"):
        return re.escape(token[2:].removesuffix("\\E"))
    if token.startswith("\\k<"):
        return f"(?P={token[3:-1]})"
    if token[:3] in ("\\p{", "\\P{"):
        if token[3:-1] not in CLASSES:
            raise re.error(f"unknown class {token}")
        return f"[{'^' if token[1] == 'P' else ''}{CLASSES[token[3:-1]]}]"
    return ESCAPES.get(token, token)
