"""The text in braces that CMD and SQL take."""

from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.errors import Span


def in_braces(call: Call, word: str) -> Span:
    """Return the text inside the braces of a command's argument. `word` names the command that is about to run it."""
    (argument,) = call.arguments
    if not (argument.text.startswith("{") and argument.text.endswith("}")):
        raise call.misuse("The argument must stand in braces.", argument)
    call.context.run_outside(word)
    return argument.part(1, len(argument.text) - 1)
