"""Functions that remember earlier rows, run something, or ask about files and the machine."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np

from gorpy.cores import usable_cores
from gorpy.data.arrays import Ints
from gorpy.errors import GorError, ResourceError, excerpt
from gorpy.expressions.by_value import Refused, change_each_value
from gorpy.expressions.context import ExpressionContext
from gorpy.expressions.declaration import CallSite, Function
from gorpy.expressions.rows import Evaluator, Form, RowSelection, Values, fail_where
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.language.syntax import calls_in
from gorpy.version import LANGUAGE_VERSION, __version__


def once(form: Form, kept: dict[Form, Values], rows: RowSelection, value: Evaluator) -> Values:
    """Evaluate `value` on the first row ever seen, and repeat the result for every row. `kept` remembers it."""
    first = np.zeros(rows.size, np.int64)
    if form not in kept:
        kept[form] = value(rows.narrow(first[:1]))
    return kept[form].take(first)


def has_literal_query(site: CallSite) -> bool:
    """Say whether a call of EVAL has a text in quotes, or a parameter, as its argument."""
    return calls_in(site.span)[-1].only_text is not None


def evaluate(is_literal: bool, context: ExpressionContext, query: str) -> str:
    """Run a query for EVAL, and return the first cell of its first row; in GOR, the third."""
    try:
        return os.fsdecode(context.first_cell(query, is_literal).strip())
    except GorError as error:
        raise Refused(f"The query {excerpt(query)} failed: {error.problem}".rstrip(".")) from None


def run_program(context: ExpressionContext, command: str) -> str:
    """Run a command for SYSTEM, without a shell and in the project's root, and return its trimmed output."""
    import subprocess

    try:
        done = subprocess.run(
            command.split() or [""], cwd=context.settings.root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot run '{excerpt(command)}': {getattr(error, 'strerror', error)}") from None
    if done.returncode < 0:  # any status is an answer, as with grep -c, but a killed program has not given one
        raise Refused(f"'{excerpt(command)}' was ended by signal {-done.returncode}")
    return _as_cell(os.fsdecode(done.stdout.strip()), f"The output of '{excerpt(command)}'")


def _as_cell(text: str, what: str) -> str:
    if "\t" in text or "\n" in text or "\r" in text:
        raise Refused(f"{what} holds a tab or a line end, so it cannot be a cell")
    return text


def sleep(milliseconds: Ints) -> Text:
    """Wait for the sum of the rows' milliseconds, and return an empty cell for each row."""
    fail_where(
        (milliseconds < 0) | (milliseconds > 10**12), lambda row: f"Cannot wait {milliseconds[row]} milliseconds"
    )
    time.sleep(milliseconds.sum() / 1000)
    return Text.constant(b"", len(milliseconds))


def second_line(context: ExpressionContext, name: str) -> str:
    """Return a file's second line, for FILECONTENT; the empty text if it has none."""
    try:
        with open(context.files.local(name, context.path(name)), encoding="utf-8", errors="surrogateescape") as file:
            return _as_cell("".join(islice(file, 1, 2)).removesuffix("\n"), f"The second line of {excerpt(name)}")
    except ResourceError as error:
        raise Refused(error.problem.rstrip(".")) from None
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot read {excerpt(name)}: {getattr(error, 'strerror', error)}") from None


def signature(context: ExpressionContext, name: str) -> str:
    """Return a token that changes when the file does, made of its size and its times of change."""
    try:
        status = os.stat(context.path(name))
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot read {excerpt(name)}: {getattr(error, 'strerror', error)}") from None
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


def file_information(context: ExpressionContext, name: str) -> str:
    """Return FILEINFO's list for a file: its name, signature, time of change, inode, size and readability."""
    path = context.path(name)
    if not os.path.exists(path):
        return f"{name},-,1970-01-01T00:00:00Z,-,-1,false"
    status = os.stat(path)
    modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(status.st_mtime))
    readable = str(os.access(path, os.R_OK)).lower()
    return f"{name},{signature(context, name)},{modified},{status.st_ino},{status.st_size},{readable}"


def address() -> str:
    """Return the IP address that this machine's name resolves to, or else 127.0.0.1."""
    import socket

    try:
        return socket.gethostbyname(socket.gethostname())
    except OSError:
        return "127.0.0.1"


def _each_value(change: Callable[[ExpressionContext, str], str], rows: RowSelection, text: Text) -> Text:
    return change_each_value(text, partial(change, rows.context))


def _of_file(
    name: str, meaning: str, change: Callable[[ExpressionContext, str], str], varies: bool = False
) -> Function:
    signatures = {"rows, text -> text": partial(_each_value, change)}
    return Function(f"{name}(path)", meaning, f"{name.lower()}('samples.tsv')", signatures, varies=varies)


def _fact(name: str, meaning: str, result: str, find: Callable[[], object], varies: bool = False) -> Function:
    def body(value: object, rows: RowSelection) -> Values:
        return Text.constant(as_bytes(value), rows.size) if isinstance(value, str) else np.full(rows.size, value)

    signatures = {f"rows -> {result}": body}
    return Function(f"{name}()", meaning, f"{name.lower()}()", signatures, setup=lambda site: find(), varies=varies)


FUNCTIONS = [
    Function(
        "ONCE(a)",
        "The value from the first time that this call is evaluated.",
        "Pos-once(Pos)",
        {
            f"rows, lazy {form.value} -> {form.value}": partial(once, form)
            for form in Form
            if form is not Form.CONDITION
        },
        setup=lambda site: {},
        copies=True,
    ),
    Function(
        "IOOA(s)",
        "Numbers the distinct values that this call sees, from 1, in order of appearance.",
        "iooa(Ref)",
        {"text -> int": lambda table, text: table.add(text) + 1},
        setup=lambda site: KeyTable(),
    ),
    Function(
        "EVAL(query)",
        "Runs a query at each call, and gives the first cell of its first row; in GOR, the third.",
        "eval('nor pedigree.tsv | group -count')",
        {"rows, text -> text": lambda is_literal, rows, text: _each_value(partial(evaluate, is_literal), rows, text)},
        setup=has_literal_query,
    ),
    Function(
        "SYSTEM(command)",
        "Runs a program at each call, without a shell, and gives its trimmed output. The words are split at blanks.",
        "system('echo '+rsID)",
        {"rows, text -> text": lambda _, rows, text: _each_value(run_program, rows, text)},
        setup=lambda site: site.context.allow_program("SYSTEM", site.span),
    ),
    Function("SLEEP(i)", "Waits i milliseconds, and gives the empty text.", "sleep(0)", {"int -> text": sleep}),
    Function(
        "TIME()",
        "Milliseconds since the query started.",
        "time()",
        {"rows -> int": lambda rows: np.full(rows.size, int(1000 * (time.monotonic() - rows.context.started)))},
        varies=True,
    ),
    _of_file("FILEPATH", "The path. It needs no quotes.", lambda context, name: name),
    _of_file("FILECONTENT", "The file's second line. The path needs no quotes.", second_line),
    _of_file("TIMESIGNATURE", "A token that changes when the file does.", signature, varies=True),
    _of_file("FILEINFO", "path,signature,modified,id,bytes,readable", file_information, varies=True),
    _fact(
        "GORVERSION",
        "The language's version, and gorpy's.",
        "text",
        lambda: f"{LANGUAGE_VERSION} (gorpy {__version__})",
    ),
    _fact(
        "MAJORVERSION",
        "The first number of the language's version.",
        "int",
        lambda: int(LANGUAGE_VERSION.split(".")[0]),
    ),
    _fact("MINORVERSION", "The second number.", "int", lambda: int(LANGUAGE_VERSION.split(".")[1])),
    _fact("HOSTNAME", "This machine's name.", "text", lambda: os.uname().nodename, varies=True),
    _fact("IP", "This machine's address.", "text", address, varies=True),
    _fact("ARCH", "This machine's kind of processor.", "text", lambda: os.uname().machine, varies=True),
    _fact("AVAILCPU", "The number of cores that the query may use.", "dbl", lambda: float(usable_cores()), varies=True),
]
