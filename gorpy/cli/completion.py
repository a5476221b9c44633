"""Tab completion for gorshell."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from gorpy.commands.declaration import Role
from gorpy.commands.registry import all_commands, find_command


class QueryCompleter(Completer):
    """A step's first word is a command; later ones are its options, aliases or files."""

    def __init__(self, shell_commands: Iterable[str], aliases: Callable[[], Iterable[str]]) -> None:
        self._shell_commands, self._aliases = list(shell_commands), aliases

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        *earlier, step = re.split(r"(\||<\()", document.text_before_cursor)
        *words, word = re.split(r"\s+", step.lstrip())
        if words:
            command = find_command(words[0])
            choices = {option.name: option.help for option in command.options} if command and word[:1] == "-" else {}
            choices |= dict.fromkeys(self._aliases(), "")
            yield from PathCompleter().get_completions(Document(word), complete_event)
        else:
            wants_source = earlier[-1:] != ["|"]
            commands = (
                command
                for command in all_commands()
                if (command.role.is_source if wants_source else command.role is not Role.SOURCE)
            )
            choices = {
                command.name if word.isupper() else command.name.lower(): command.summary for command in commands
            }
            choices |= {} if earlier else dict.fromkeys(self._shell_commands, "")
        for choice, meaning in choices.items():
            if choice.lower().startswith(word.lower()):
                yield Completion(choice, -len(word), display_meta=meaning)
