"""Have pysam's samtools or bcftools turn a file into BAM or BCF.

They run in a process of their own: they write to standard output, keep a core busy beside ours, and may crash on a
damaged file.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from gorpy.errors import DataError, ResourceError, excerpt
from gorpy.execution.seeker import Seeker
from gorpy.execution.stream import Task
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.input_file import InputFile
from gorpy.genome.names import Renaming
from gorpy.genome.ranges import FAR, Ends, Range, Regions, merge_intervals
from gorpy.stopping import cleaned_up

PROGRAM = """
import importlib, sys
import pysam
tool, *words = sys.argv[1:]
try:
    importlib.import_module("pysam." + tool).view("-o", "/dev/stdout", *words, catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2] or error.value)
"""
# So that htslib never looks for a CRAM's reference on the network.
ENVIRONMENT = {"REF_PATH": os.devnull, "REF_CACHE": "", "OPENBLAS_NUM_THREADS": "1"}
STARTS = {
    "SAM": rb"@(HD|SQ|RG|PG|CO)\t|BAM\x01|[!-?A-~]+\t\d+\t",
    "BCF": rb"BCF\x02",
    "CRAM": rb"CRAM",
}
LAST_POSITION = 2**31 - 1  # in CRAM and BCF

# A chromosome as it is stored, and a stretch of it, counted from 1 with both ends included.
Region = tuple[bytes, int, int]


def local_path(context: FileContext, file: InputFile, kind: str) -> str:
    """Return a local path for htslib to read, after checking that the content is of this kind: SAM, BCF or CRAM.

    htslib goes by the content and not the name: it would take FASTQ for SAM, and fetch an htsget ticket's URLs.
    """
    start = file.read(0, 1 << 16)
    with suppress(zlib.error):
        start = zlib.decompressobj(31).decompress(start, 1 << 16)
    if not re.match(STARTS[kind], start):
        raise DataError(f"{file.name} is not a {kind} file.")
    return os.path.abspath(context.files.local(file.name, file.path))


@contextmanager
def run_view(
    context: FileContext, name: str, words: Sequence[str], output: IO[bytes] | None = None
) -> Iterator[IO[bytes]]:
    """Run samtools or bcftools `view`, and yield the file that it prints to: `output`, or else a pipe.

    `words` are the tool's name and then its arguments. A failure is reported under `name`.
    """
    scratch = tempfile.TemporaryDirectory()  # for pysam's own files, which it cannot remove if it is killed
    context.resources.enter_context(cleaned_up(scratch.cleanup))
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", PROGRAM, *words],
            stdin=subprocess.DEVNULL,
            stdout=output or subprocess.PIPE,
            stderr=messages,
            pipesize=1 << 20,
            env=os.environ | ENVIRONMENT | {"TMPDIR": scratch.name},
        )
        context.resources.enter_context(cleaned_up(process.kill))
        context.resources.callback(_stop, process)  # a query may end while it is still being read
        printed = output or process.stdout
        assert printed
        try:
            yield printed
            process.wait()
        except DataError:  # the tool's own failure, which cut its output short, says more
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            if not process.returncode:
                raise
        status = process.returncode
        _stop(process)
        messages.seek(0)
        # It only warns of a reference that the header lacks, and takes the read for unmapped.
        for found in filter(None, (re.search(rb'unrecognized .*reference name (".*")', line) for line in messages)):
            raise DataError(f"{name} has a read on {excerpt(found[1])}, which its header lacks.", "Add an @SQ line.")
        if status:
            messages.seek(0)
            said = [excerpt(line) for line in messages.read(5000).splitlines() if line.strip()][:4]
            raise DataError("\n    ".join([f"Cannot read {name}: it is damaged, or htslib refuses it.", *said]))


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def converted(context: FileContext, name: str, words: Sequence[str]) -> InputFile:
    """Run `view` to its end, and return what it printed as a temporary file, which messages call by `name`."""
    try:
        file = context.resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    except OSError as error:
        raise ResourceError(f"Cannot unpack {name} into {tempfile.gettempdir()}: {error.strerror}.") from error
    with run_view(context, name, words, file):
        pass
    return InputFile(context, name, "", file)


@contextmanager
def bed_file(regions: Iterable[Region]) -> Iterator[str]:
    """Write regions to a temporary BED file for htslib, and yield its path."""
    with tempfile.NamedTemporaryFile(suffix=".bed") as file:
        for name, start, stop in regions:
            file.write(
                b"%b\t%d\t%d\n" % (name, min(max(start - 1, 0), LAST_POSITION - 1), min(max(stop, 1), LAST_POSITION))
            )
        file.flush()
        yield file.name


class RegionSeeker(Seeker):
    """A seeker and source of tasks for an indexed file that a library reads by regions.

    `read` gives the rows of some regions in stored order. So chromosomes are read together as long as their new names
    and their stored order agree. A hint counts from the next such group on.
    """

    def __init__(
        self, names: Sequence[bytes], renaming: Renaming, read: Callable[[list[Region]], Iterator[Task]]
    ) -> None:
        self._order = sorted((renaming(name), number, name) for number, name in enumerate(names))
        self._names, self._read = {new for new, _, _ in self._order}, read
        self._range: Range | None = None
        self._hint: Regions | None = None

    def verify(self) -> bool:
        """Say whether the rows are in genomic order, which holds unless two chromosomes get the same name."""
        return len(self._names) == len(self._order)

    def chromosomes(self) -> set[bytes]:
        """Return the file's chromosomes, under their new names."""
        return self._names

    def restrict(self, within: Range, ends: Ends = Ends.POSITION) -> None:
        """Read only the rows that overlap a range. Later hints are then ignored."""
        self._range = within  # htslib gives whatever overlaps it

    def advance(self, regions: Regions) -> None:
        """Note a join's hint, unless there is a range, or the hint does not say where rows end."""
        self._hint = regions if regions.ends is not Ends.UNKNOWN and self._range is None else None

    def tasks(self) -> Iterator[Task]:
        """Yield the tasks that read the wanted regions, in the order of the chromosomes' new names."""
        done = 0
        while done < len(self._order):
            hint = self._range.regions() if self._range else self._hint
            wanted = {name: merge_intervals(starts, stops) for name, starts, stops in hint.chromosomes} if hint else {}
            last = max(wanted, default=b"")
            regions: list[Region] = []
            previous = -1
            for new, number, name in self._order[done:]:
                starts, stops = (each.tolist() for each in wanted[new]) if new in wanted else ([], [])
                if hint is None or (hint.onward and new >= last):
                    starts, stops = starts or [0], [*stops[:-1], FAR]
                if starts and number < previous:
                    break
                regions += [(name, *span) for span in zip(starts, stops, strict=True)]
                done += 1
                if starts:
                    previous = number
            if regions:
                yield from self._read(regions)
