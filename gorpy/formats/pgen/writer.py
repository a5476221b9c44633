"""Write a .pgen file with its .pvar and .psam."""

from __future__ import annotations

import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

from gorpy.data.arrays import Array
from gorpy.data.loci import format_locus
from gorpy.errors import DataError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.genotypes import MISSING, GenotypedVariant
from gorpy.formats.base.sample_files import PSAM, sample_file_change
from gorpy.storage.output import new_file_pair

HUMAN_AUTOSOMES = 22
NUMBERS = {b"chr%d" % number: number for number in range(1, HUMAN_AUTOSOMES + 1)}
NUMBERS |= {b"chrX": 23, b"chrY": 24, b"chrXY": 25, b"chrM": 26, b"chrMT": 26}
CALLS, DOSAGES, VARIABLE = 0x02, 0x03, 0x10  # the modes
MANY_ALLELES = 8  # the type of such a record
BLOCK_VARIANTS = 1 << 16
MAX_POSITION = 2**31 - 2


def write_sites(
    context: FileContext,
    name: str,
    path: str,
    sites: Iterator[GenotypedVariant],
    names: Sequence[str] | None,
    threshold: float | None,
    is_variable: bool,
) -> None:
    """Write variants, of which there must be at least one, as a .pgen file and its .pvar.

    The samples' `names`, if they have any, go into a .psam.
    With a `threshold` the values are probabilities, and a genotype is called if its own is above that. `is_variable`
    chooses records of variable width, which alone can have several alts.
    """
    chromosomes, kinds, lengths = ChromosomeCodes(), bytearray(), []
    pvar = (name[:-4] + "pvar", path[:-4] + "pvar")
    psam = sample_file_change(PSAM, name, path, names, lambda _: context.files.untracked().is_file(path))
    with new_file_pair((name, path), pvar, *psam) as (file, variants), tempfile.TemporaryFile() as records:
        variants.write(b"#CHROM\tID\tPOS\tALT\tREF\n")
        for site in sites:
            variants.write(_line(site, chromosomes.code(site.chromosome)))
            kind, record = _calls(site) if threshold is None else (0, _dosages(site, threshold))
            kinds.append(kind)
            lengths.append(records.write(record))
        mode = VARIABLE if is_variable else CALLS if threshold is None else DOSAGES
        samples = len(site.values[0]) // (1 if threshold is None else 2)
        file.write(struct.pack("<BBBIIB", 0x6C, 0x1B, mode, len(kinds), samples, 0x47 if is_variable else 0x40))
        if is_variable:
            blocks = range(0, len(kinds), BLOCK_VARIANTS)
            file.write(np.cumsum([12 + 8 * len(blocks) + 5 * len(kinds), *lengths], dtype="<u8")[blocks].tobytes())
            for start in blocks:
                file.write(kinds[start : start + BLOCK_VARIANTS])
                file.write(np.array(lengths[start : start + BLOCK_VARIANTS], "<u4").tobytes())
        records.seek(0)
        shutil.copyfileobj(records, file)


class ChromosomeCodes:
    """A translator of human chromosomes to PLINK's numbers, which leaves other names as they are."""

    def __init__(self) -> None:
        self._has_more_autosomes = False

    def code(self, chromosome: bytes) -> bytes:
        """Return a chromosome's cell in the .pvar. Calls must come in genomic order: numbers before letters."""
        stem = chromosome.removeprefix(b"chr")
        if stem.isdigit() and int(stem) > HUMAN_AUTOSOMES:
            self._has_more_autosomes = True
        if chromosome not in NUMBERS:
            return chromosome
        # In such a species 23 is not X.
        return stem if self._has_more_autosomes else b"%d" % NUMBERS[chromosome]


def _line(site: GenotypedVariant, chromosome: bytes) -> bytes:
    """Format a variant's line of the .pvar. PLINK splits it at any white space, so an empty cell is refused."""
    alts = b",".join(site.alts)
    usual = b"%b:%d:%b:%b" % (site.chromosome, site.position, alts, site.ref)
    line = b"%b\t%b\t%d\t%b\t%b\n" % (chromosome, site.rsid or usual, site.position, alts, site.ref)
    if b" " in line or not (chromosome and site.ref and all(site.alts)):
        problem = (
            f"A .pvar cannot hold the variant at {format_locus(site[:2])}: a name or an allele is empty or has a space."
        )
        raise DataError(problem, "VARNORM gives an empty allele its neighbouring base, and REPLACE changes a name.")
    if not 0 <= site.position <= MAX_POSITION:
        raise DataError(f"A .pvar cannot hold {format_locus(site[:2])}: PLINK's positions go from 0 to {MAX_POSITION}.")
    return line


def _packed(values: Array, bits: int) -> bytes:
    return np.packbits(
        values.astype(np.uint8)[:, None] >> np.arange(bits, dtype=np.uint8) & 1, bitorder="little"
    ).tobytes()


def _calls(site: GenotypedVariant) -> tuple[int, bytes]:
    """Encode hard calls, and return the record's type and its bytes.

    Two bits for each sample say how many alts it has. Patches follow for those that are not the first alt.
    """
    lower, higher = site.alleles()
    counts = np.where(lower == MISSING, 3, (lower > 0).astype(np.int64) + (higher > 0))
    if higher.max(initial=0) < 2:
        return 0, _packed(counts, 2)
    if (alts := len(site.alts)) > 254:
        raise DataError(f"A .pgen file cannot hold the {alts} alts at position {site.position}.")
    singles, doubles = higher[counts == 1], np.column_stack([lower, higher])[counts == 2]
    is_single_odd, is_double_odd = singles > 1, doubles[:, 1] > 1
    single_bits, double_bits = (
        next(bits for bits in (0, 1, 2, 4, 8) if choices <= 1 << bits) for choices in (alts - 1, alts)
    )
    pairs = doubles[is_double_odd] - 1
    patches = [b"", b""]
    if is_single_odd.any():
        patches[0] = _packed(is_single_odd, 1) + _packed(singles[is_single_odd] - 2, single_bits)
    if len(pairs):
        patches[1] = _packed(is_double_odd, 1) + _packed(pairs[:, 0] if alts == 2 else pairs.ravel(), double_bits)
    absent = (0 if patches[0] else 0x0F) | (0 if patches[1] else 0xF0)
    return MANY_ALLELES, b"".join([_packed(counts, 2), bytes([absent]), *patches])


def _dosages(site: GenotypedVariant, threshold: float) -> bytes:
    chances, missing = site.probabilities()
    calls = np.select([missing, *(chances > np.float32(threshold))], [3, 0, 1, 2], 3)
    dosages = np.floor((chances[1] + 2 * chances[2]).clip(0, 2) * 16384 + 0.5)
    return _packed(calls, 2) + np.where(missing, 65535, dosages).astype("<u2").tobytes()
