"""The text in braces that CMD and SQL take."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.errors import Span


def in_braces(call: Call, word: str) -> Span:
    """Return the text inside the argument's braces, after checking that the script may reach outside.

    The script must hold `word`, or else the name that the whitelist has for this call.
    """
    (argument,) = call.arguments
    if not (argument.text.startswith("{") and argument.text.endswith("}")):
        raise call.misuse("The argument must stand in braces.", argument)
    call.context.reach_outside(call.listed_as or word, call.span)
    return argument.part(1, len(argument.text) - 1)
