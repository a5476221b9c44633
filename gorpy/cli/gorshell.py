"""gorshell: queries at a prompt."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from gorpy import __version__
from gorpy.cli.help import table, topic
from gorpy.cli.printing import visible, write_out
from gorpy.cli.reporting import report
from gorpy.commands.registry import find_command, source_names
from gorpy.errors import GorError, ParsingError, Place, ResourceError, UsageError, suggestion
from gorpy.language.scanning import as_bytes, cut, unquoted
from gorpy.scripts.configuration import read_aliases
from gorpy.scripts.run import Run
from gorpy.storage.files import read_lines
from gorpy.storage.output import new_file
from gorpy.streams.context import Settings

HISTORY = "~/.gorshell_history"


class Shell:
    """Each shell command is a method that gets the rest of the line."""

    def __init__(self) -> None:
        self.settings = Settings()
        self.definitions: dict[str, str] = {}
        self.creates: dict[str, str] = {}
        self.switches = {"timing": False, "dr": True, "fc": True}
        self.is_open = True
        self.commands: dict[str, tuple[Callable[[str], None], str, str]] = {
            "def": (
                partial(self._keep, "def"),
                "def [name [= [text]]]",
                "Remember, show or forget a DEF, or list them.",
            ),
            "create": (partial(self._keep, "create"), "create [name [= [query]]]", "The same for a CREATE."),
            "script": (
                self._script,
                "script [file | -s file | -c]",
                "Show the DEFs and CREATEs; run a file; save them; forget them.",
            ),
            "set": (
                self._set,
                "set timing|dr|fc on|off, set config [file]",
                "Time queries; show rows; reuse cached results; name the reference.",
            ),
            "cd": (self._change_folder, "cd folder", "Change the project root."),
            "pwd": (lambda _: print(os.getcwd()), "pwd", "Show the project root."),
            "ls": (lambda words: self._bash(f"ls {words}"), "ls [arguments]", "List files."),
            "bash": (self._bash, "bash command", "Run a shell command."),
            "help": (self._help, "help [commands | functions | name]", "Show help."),
            "exit": (self._exit, "exit", "Leave. So does Ctrl-D."),
        }

    def obey(self, line: str) -> bool:
        """Whether the line went well."""
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        source = find_command(word)
        try:
            if source and source.role.is_source:
                self._run(self._remembered() + line)
            elif word.lower() in self.commands:
                self.commands[word.lower()][0](rest.strip())
            elif word:
                cure = (
                    suggestion(word, [*self.commands, *source_names()]) + "A query starts with a source, such as gor."
                )
                raise ParsingError(f"There is no shell command or source {word}.", cure)
        except BrokenPipeError:
            raise
        except Exception as error:
            report(error)
            return False
        return True

    def names(self) -> list[str]:
        """Of the DEFs and aliases."""
        with suppress(GorError):
            return [*self.definitions, *read_aliases(Run(self.settings))]
        return [*self.definitions]

    def _run(self, script: str) -> None:
        sys.stdout.flush()
        began = bound = time.perf_counter()
        count, note = 0, ""
        try:
            with Run(self.settings._replace(reuses_results=self.switches["fc"])) as run:
                stream = visible(run.start(script))
                bound = time.perf_counter()
                names = "\t".join(stream.header.names)
                write_out(as_bytes(f"\x1b[1m{names}\x1b[0m\n" if sys.stdout.isatty() else f"{names}\n"))
                for size, lines in stream.each(lambda batch: (batch.size, self.switches["dr"] and batch.lines())):
                    write_out(lines.content() if lines else b"")
                    count += size
        except KeyboardInterrupt:
            note = " (cancelled)"
        print(f"{count} row(s){note}")
        if self.switches["timing"]:
            print(f"Init: {bound - began:.3f}, Data: {time.perf_counter() - bound:.3f}")

    def _remembered(self) -> str:
        kinds = (("def", self.definitions), ("create", self.creates))
        return "".join(f"{kind} {name} = {text};\n" for kind, kept in kinds for name, text in kept.items())

    def _keep(self, kind: str, rest: str) -> None:
        statements = cut(Place.whole(rest), ";")
        name, equals, text = (part.strip() for part in "".join(each.text for each in statements[:1]).partition("="))
        kept, name = (self.definitions, name.lower()) if kind == "def" else (self.creates, name)
        if len(statements) > 1:
            self._run(f"{self._remembered()}{kind} {rest}")
        elif text:
            kept[name] = text
        elif equals:
            kept.pop(name, None)
        elif name:
            print(kept.get(name, f"There is no {kind.upper()} {name}."))
        else:
            print(f"{len(kept)} {kind.upper()}(s)", *kept, sep="\n")

    def _script(self, rest: str) -> None:
        if not rest:
            print(self._remembered(), end="")
        elif rest == "-c":
            self.definitions.clear()
            self.creates.clear()
        elif rest.startswith("-s "):
            name = unquoted(rest[3:].strip())
            with new_file(name, name) as file:
                file.write(as_bytes(self._remembered()))
        else:
            self._run("\n".join(read_lines(unquoted(rest), unquoted(rest))))

    def _set(self, rest: str) -> None:
        name, value = [*rest.split(maxsplit=1), "", ""][:2]
        if name == "config":
            settings = self.settings._replace(config=os.path.abspath(unquoted(value)) if value else None)
            Run(settings)  # which reads the file
            self.settings = settings
        elif name in self.switches and value in ("on", "off"):
            self.switches[name] = value == "on"
        else:
            raise ParsingError(f"Cannot set {rest}.", f"Usage: {self.commands['set'][1]}")

    def _change_folder(self, rest: str) -> None:
        try:
            os.chdir(os.path.expanduser(unquoted(rest) or "~"))
        except OSError as error:
            raise ResourceError(f"Cannot go to {rest}: {error.strerror}.") from error

    def _bash(self, rest: str) -> None:
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            subprocess.run(["bash", "-c", rest], check=False)

    def _help(self, rest: str) -> None:
        rows = [(usage, text) for name, (_, usage, text) in self.commands.items() if rest.lower() in ("", name)]
        print(table(rows) if rows else topic(rest))

    def _exit(self, _: str) -> None:
        self.is_open = False


def main(arguments: Sequence[str]) -> int:
    if arguments:
        return report(UsageError("gorshell takes no arguments.", 'To run one query: gorpipe "query"'))
    shell = Shell()
    is_terminal = sys.stdin.isatty()
    failed = False
    for line in _typed_lines(shell) if is_terminal else sys.stdin:
        failed |= not shell.obey(line.strip())
        if not shell.is_open:
            break
    return GorError.status if failed and not is_terminal else 0


def _typed_lines(shell: Shell) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import FileHistory, History, InMemoryHistory

    from gorpy.cli.completion import QueryCompleter

    history: History = InMemoryHistory()
    with suppress(OSError):  # queries name samples, so only the user may read them
        os.close(os.open(os.path.expanduser(HISTORY), os.O_CREAT | os.O_WRONLY, 0o600))
        history = FileHistory(os.path.expanduser(HISTORY))
    completer = QueryCompleter(shell.commands, shell.names)
    session: PromptSession[str] = PromptSession(history=history, completer=completer, complete_while_typing=False)
    print(f"GOR shell - gorpy {__version__}. Type help for help.")
    while True:
        try:
            yield session.prompt("> ")
        except KeyboardInterrupt:
            print("To leave, type exit or press Ctrl-D.")
        except EOFError:
            return
