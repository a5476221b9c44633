"""The file that a format's writer writes a stream's rows into."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gorpy.formats.base.context import FileContext
from gorpy.formats.base.write_request import WriteRequest
from gorpy.storage.output import Output, new_table


@contextmanager
def table_file(
    context: FileContext, name: str, path: str, request: WriteRequest, needs_md5: bool = False
) -> Iterator[Output]:
    """Yield a draft, which takes the file's place at the end unless an input of the query has changed meanwhile."""
    with new_table(name, path, needs_md5 or request.md5, request.is_scratch) as output:
        yield output
        output.add_md5(request.md5)
        context.files.check_unchanged()
