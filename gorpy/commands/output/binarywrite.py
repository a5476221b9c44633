"""The BINARYWRITE command, which stores genotypes as BGEN or PGEN."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain

import numpy as np

from gorpy.catalog.named_file import NamedFile
from gorpy.commands.call import Call
from gorpy.commands.common.samples import CommonSamples, lists_of
from gorpy.commands.common.writing import filled_in, writing
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import file_of
from gorpy.commands.output._forks import runs_of
from gorpy.data.batch import Batch
from gorpy.data.cells import as_matrix
from gorpy.errors import DataError, excerpt
from gorpy.execution.stream import Stream
from gorpy.formats.base.genotypes import GenotypedVariant, merge_alleles
from gorpy.kernels.text.characters import count_byte
from gorpy.language.columns import starting_with
from gorpy.language.scanning import as_bytes
from gorpy.plan.contract import Contract, Effect
from gorpy.plan.words import Option, Role

BATCH = "#{batch}"
COLUMNS = {"REF": True, "ALT": True, "RS": False, "VAR": False, "VALUE": True}  # and whether each is needed


def _checked_end(call: Call) -> Iterator[GenotypedVariant]:
    """Yield no more sites, but fail before the files are replaced if an input has changed."""
    call.context.files.check_unchanged()
    yield from ()


def _checked(stream: Stream, samples: CommonSamples, column: int, is_imputed: bool) -> Iterator[Batch]:
    """Yield the batches, whose rows must have a value for each of the samples if those have names."""
    for batch in stream.batches():
        samples.check(batch)
        if samples.names is not None:
            batch.refuse(
                batch.text(column).lengths() != len(samples.names) * (2 if is_imputed else 1),
                f"The input has {len(samples.names)} samples, but this row has not as many values.",
                "Is -imp needed, or wrongly given?",
            )
        yield batch


def binarywrite(call: Call) -> Stream:
    """Write the genotypes to a .bgen or .pgen file, or with -batch to one for each run of a column's value."""
    file, batches = file_of(call.context, call.arguments[0]), call.column(["-batch"], call.schema)
    if not file.path.lower().endswith((".bgen", ".pgen")):
        raise call.misuse("The name must end in .bgen or .pgen.", call.arguments[0])
    if call.has("-imp") and call.has("-gv"):
        raise call.misuse("-imp and -gv cannot be used together.")
    if batches is not None and BATCH not in file.name:
        raise call.misuse(f"With -batch, the name must hold {BATCH}.", call.arguments[0])
    threshold = call.number("-threshold", 0.9, 0, 1)
    columns = [find_column_by_prefix(call, call.schema.names, is_needed, start) for start, is_needed in COLUMNS.items()]
    values = columns[-1]
    assert values is not None
    writer = import_module(f"gorpy.formats.{file.path[-4:].lower()}.writer")

    def store(stream: Stream, target: NamedFile) -> None:
        samples = CommonSamples(call.schema, lists_of(call.schema, values))
        sites = sites_of(_checked(stream, samples, values, call.has("-imp")), columns, call.has("-imp"))
        sites = merge_alleles(sites) if call.has("-gv") else sites
        if first := next(sites, None):
            how = samples.names, threshold if call.has("-imp") else None, call.has("-gv")
            writer.write_sites(call.context, *target, chain([first], sites, _checked_end(call)), *how)
            call.context.files.record_write(target.path)
        elif call.context.files.untracked().is_file(target.path):
            problem = f"There are no rows to write, and {target.name} would keep the genotypes that it has."
            raise DataError(problem, "Remove it, or write to another name.")

    def store_batches(column: int) -> Iterator[Batch]:
        names: dict[bytes, str] = {}
        for value, rows in runs_of(call.stream, column):
            if value in names:
                raise DataError(f"The batch '{excerpt(value)}' comes again after another, and would replace its file.")
            store(rows, target := filled_in(file, [BATCH], value))
            names[value] = target.name
        listing = [(b"chrN", b"0", as_bytes(name)) for name in names.values()]
        return iter([Batch.of(listing)] if listing else [])

    if batches is None:
        return writing(call, call.schema, lambda: store(call.stream, file))
    return writing(call, call.schema.rebuilt(["Chrom", "Pos", "fileName"]), lambda: store_batches(batches))


def find_column_by_prefix(call: Call, names: Sequence[str], is_needed: bool, *starts: str) -> int | None:
    """Find the one column whose name has one of these starts. Having none is an error only if `is_needed`."""
    found = starting_with(names, *starts)
    if len(found) > 1 or (is_needed and not found):
        raise call.misuse(f"One column's name must start with {' or '.join(starts)}, but {len(found)} do.")
    return found[0] if found else None


def sites_of(batches: Iterable[Batch], columns: list[int | None], is_imputed: bool) -> Iterator[GenotypedVariant]:
    """Check the rows' genotypes, and yield each row as a variant.

    `columns` are those of the ref, the alt, the two identifiers and the values. An identifier's may be None.
    """
    _, alt, _, _, genotypes = columns
    assert alt is not None and genotypes is not None
    width = None
    for batch in batches:
        values = batch.text(genotypes)
        lengths = values.lengths()
        width = int(lengths[0]) if width is None else width
        batch.refuse(
            (lengths != width) | (is_imputed and width % 2 == 1),
            "Each row needs the same number of samples, with one character for each, or two with -imp.",
        )
        codes = as_matrix(values, width)
        min_code, max_code = b" ~" if is_imputed else b"03"
        batch.refuse(
            np.asarray(((codes < min_code) | (codes > max_code)).any(axis=1)),
            f"A genotype is not a character from '{min_code:c}' to '{max_code:c}'.",
        )
        batch.refuse(
            count_byte(batch.text(alt), ord(",")) > 0,
            "The values count the copies of one allele, but this row's ALT lists several.",
            "Give each allele a row of its own, as VCFSPLIT does. With -gv they become one variant again.",
        )
        refs, alts, rsids, names = ([None] * batch.size if c is None else batch.text(c).values() for c in columns[:4])
        loci = batch.loci
        for row, (chromosome, position) in enumerate(
            zip(loci.chromosomes.values(), loci.positions.tolist(), strict=True)
        ):
            yield GenotypedVariant(
                chromosome, position, refs[row] or b"", [alts[row] or b""], rsids[row], names[row], [codes[row]]
            )


COMMAND = Command(
    "BINARYWRITE [options] file",
    """Store genotypes as a .bgen file with its .bgi, or as PLINK 2's .pgen with its .pvar, and pass on only the header.

    Columns are found by how their names start: REF, ALT and VALUE, and perhaps RS and VAR for identifiers. The values
    have a character for each sample: 0, 1 or 2 copies of ALT, or 3 for missing. A row has one ALT allele.
    If the values name their samples, the names go into the .bgen and a .sample file, or into a .psam.
    With no rows nothing is written, which is an error if the file is already there.""",
    binarywrite,
    role=Role.GOR_STEP,
    arguments=(1, 1),
    options=[
        Option("-imp", "The values have two characters of probability for each sample, as a BGEN file gives them."),
        Option("-gv", "Neighbouring rows with the same position and REF become one variant with several alts."),
        Option("-threshold t", "For .pgen with -imp: the probability that a hard call must pass; 0.9 by default."),
        Option(
            "-batch column", "Start a new file whenever this changes; it stands for #{batch}. Gives the files' names."
        ),
    ],
    contract=Contract(effect=Effect.WRITES),
    examples=["gor #dbsnp# | calc Values '0123' | binarywrite -batch Chrom #{batch}.bgen"],
)
