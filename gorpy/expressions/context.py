"""The context through which a function reaches the query that calls it."""

from __future__ import annotations

from typing import Protocol

from gorpy.errors import Span
from gorpy.execution.context import ExecutionContext
from gorpy.execution.stream import Stream
from gorpy.genome.build import Genome, Reference
from gorpy.storage.files import Files


class ExpressionContext(ExecutionContext, Protocol):
    """The files, the reference genome and the nested queries that functions use. `session.run.Run` provides it."""

    started: float  # by time.monotonic
    files: Files
    genome: Genome

    def path(self, name: str) -> str:
        """Find the file or the [relation] that the query names."""

    def reference(self, name: str) -> Reference:
        """Open the reference genome in a folder or a FASTA file."""

    def lookup(self, word: Span) -> Stream:
        """Open the table that a word names, as MAP reads it."""

    def first_cell(self, query: str, is_literal: bool) -> bytes:
        """Run a query for EVAL. Unless it `is_literal` and the script's author wrote it, it may have no effects."""

    def allow_program(self, function: str, span: Span) -> None:
        """Note that a function is to run a program, or refuse that if the script's author did not call it."""
