"""Run a program, without a shell, feeding it tables while its output is read. It all happens in one thread."""

from __future__ import annotations

import os
import selectors
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from gorpy.errors import DataError, ResourceError, excerpt
from gorpy.execution.stream import Stream
from gorpy.formats.base.context import FileContext
from gorpy.language.scanning import as_bytes
from gorpy.stopping import cleaned_up

PIPE_BYTES = 1 << 20
CHECK_SECONDS = 0.2
STOP_SECONDS = 0.5


def as_text(stream: Stream, with_header: bool = True) -> Iterator[Any]:
    """Yield a stream as buffers of tab-separated lines. In NOR context the header starts with #."""
    if with_header:
        mark = "" if stream.schema.genomic else "#"
        yield as_bytes(mark + "\t".join(stream.schema.names) + "\n")
    yield from stream.each(lambda batch: batch.lines().content())


class Program:
    """A running child process, whose input pipes are fed while its output is read.

    Each of `words` is an argument; one that is a stream becomes the path of a pipe that holds its table. `given` yields
    the buffers for standard input. With `tolerates`, an exit status other than 0 is no error. The process is stopped
    when the context's resources are closed.
    """

    def __init__(
        self, context: FileContext, words: Sequence[str | Stream], given: Iterator[Any] | None, tolerates: bool = False
    ) -> None:
        self.name = f"the output of {excerpt(str(words[0]))}"
        self._context, self._program, self._tolerates = context, excerpt(str(words[0])), tolerates
        self._selector = context.resources.enter_context(selectors.DefaultSelector())
        self._messages = context.resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._has_printed, self.status = False, 0
        context.resources.callback(self._close_pipes)
        ends = [self._open_input_pipe(as_text(word)) if isinstance(word, Stream) else None for word in words]
        arguments = [str(word) if end is None else f"/dev/fd/{end}" for word, end in zip(words, ends, strict=True)]
        passed = [end for end in ends if end is not None]
        standard = None if given is None else self._open_input_pipe(given)
        try:
            self._process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL if standard is None else standard,
                stdout=subprocess.PIPE,
                stderr=self._messages,
                cwd=context.settings.root,
                pass_fds=passed,
                pipesize=PIPE_BYTES,
            )
        except (OSError, ValueError) as error:
            raise ResourceError(f"Cannot run {self._program}: {getattr(error, 'strerror', error)}.") from error
        finally:
            for end in [*passed, *([] if standard is None else [standard])]:
                os.close(end)
        context.resources.enter_context(cleaned_up(self._process.kill))
        context.resources.callback(self._stop)
        assert self._process.stdout
        self._output = self._process.stdout.fileno()
        self._selector.register(self._output, selectors.EVENT_READ)

    def read(self, count: int) -> bytes:
        """Read up to `count` bytes of output. The result is empty only at the end, and a failed program raises."""
        pieces: list[bytes] = []
        while count > 0:
            self._context.workers.check()
            # Once there is something to give, only what is ready is added to it.
            ready = [key for key, _ in self._selector.select(0 if pieces else CHECK_SECONDS)]
            if any(key.fd == self._output for key in ready):
                if not (content := os.read(self._output, min(count, PIPE_BYTES))):
                    break
                pieces.append(content)
                count -= len(content)
            elif pieces:
                break
            for key in ready:
                if key.data:
                    self._feed(key)
        self._has_printed |= bool(pieces)
        if not pieces:
            self._finish()
        return b"".join(pieces)

    def said(self) -> str:
        """Return the last lines of the program's standard error, indented for an error message."""
        self._messages.seek(max(0, os.fstat(self._messages.fileno()).st_size - 2000))
        return "".join(f"\n    {excerpt(line)}" for line in self._messages.read().splitlines()[-10:] if line.strip())

    def require_output(self) -> None:
        """Raise an error if nothing has been read from the program, since then there is no header."""
        if not self._has_printed:
            raise DataError(f"{self._program} printed nothing, so there is no header.{self.said()}")

    def _open_input_pipe(self, contents: Iterator[Any]) -> int:
        """Open a pipe that will be fed these buffers, and return the end that the program reads."""
        theirs, ours = os.pipe()
        os.set_blocking(ours, False)
        with suppress(OSError, AttributeError):
            import fcntl

            fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self._selector.register(ours, selectors.EVENT_WRITE, [contents, memoryview(b"")])
        return theirs

    def _feed(self, key: selectors.SelectorKey) -> None:
        contents, unsent = key.data
        content = unsent or next(contents, None)
        with suppress(BrokenPipeError):  # the program has had enough
            if content is not None:
                key.data[1] = memoryview(content)
                with suppress(BlockingIOError):
                    key.data[1] = key.data[1][os.write(key.fd, content) :]
                return
        os.close(self._selector.unregister(key.fd).fd)

    def _finish(self) -> None:
        with suppress(KeyError):
            self._selector.unregister(self._output)
        while self._selector.get_map():  # it may still be reading
            for key, _ in self._selector.select():
                self._feed(key)
        self._selector.register(self._output, selectors.EVENT_READ)
        status = self.status = self._process.wait()
        if status < 0 or (status and not self._tolerates):
            how = f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"
            raise ResourceError(f"{self._program} {how}.{self.said()}")

    def _close_pipes(self) -> None:
        for key in list(self._selector.get_map().values()):
            if key.data:
                os.close(key.fd)

    def _stop(self) -> None:
        """End the process. This comes before its input is closed, or it could take half a table for a whole one."""
        with self._process:
            try:
                self._process.terminate()  # lets it remove its temporary files
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(STOP_SECONDS)
            finally:
                self._process.kill()
