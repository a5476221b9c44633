"""Write a BGEN file in layout 2, with zlib, with its .bgi and .sample."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import deflate
import numpy as np

from gorpy.data.arrays import Array
from gorpy.errors import DataError
from gorpy.formats.base.context import FileContext
from gorpy.formats.base.genotypes import MISSING, GenotypedVariant
from gorpy.formats.base.sample_files import SAMPLE, sample_file_change
from gorpy.formats.bgen.index import new_index
from gorpy.formats.bgen.samples import names_block
from gorpy.formats.bgen.variants import HAS_NAMES, ZLIB, Variant
from gorpy.storage.output import new_file_pair
from gorpy.storage.side_files import start_of

HEAD = struct.Struct("<IIII4sI")


def write_sites(
    context: FileContext,
    name: str,
    path: str,
    sites: Iterator[GenotypedVariant],
    names: Sequence[str] | None,
    threshold: float | None,
    is_variable: bool,
) -> None:
    """Write variants, of which there must be at least one, as a BGEN file and its .bgi.

    The arguments are those of the .pgen writer. Here a threshold says only that the values are probabilities, and
    `is_variable` has no effect.
    """
    first = next(sites)
    samples = len(first.values[0]) // (1 if threshold is None else 2)
    sites, max_sites = chain([first], sites), 1 + (1 << 20) // (samples + 1000)
    calls = (
        partial(_records, some, threshold is not None) for some in iter(lambda: list(islice(sites, max_sites)), [])
    )
    count = 0

    def written() -> Iterator[tuple[int, Variant]]:
        nonlocal count
        for variant, record in chain.from_iterable(context.workers.run(calls)):
            count, offset = count + 1, file.tell()
            yield offset, variant._replace(stop=offset + file.write(record))

    sample_file = sample_file_change(SAMPLE, name, path, names, partial(_has_names, path))
    block, flags = (b"", 0) if names is None else (names_block(names), HAS_NAMES)
    with new_file_pair((name, path), (name + ".bgi", path + ".bgi"), *sample_file) as (file, index):
        file.seek(HEAD.size + len(block))
        with closing(new_index(written())) as database:
            index.write(database.serialize())
        file.seek(0)
        file.write(HEAD.pack(20 + len(block), 20, count, samples, b"bgen", flags | 2 << 2 | ZLIB) + block)


def _has_names(path: str, names: Sequence[str]) -> bool:
    """Say whether there is a BGEN file at this path already, with just these names in it."""
    block = names_block(names)
    return (start_of(path, HEAD.size + len(block)) or b"")[HEAD.size :] == block


def _records(sites: list[GenotypedVariant], is_imputed: bool) -> list[tuple[Variant, bytes]]:
    return [_record(site, is_imputed) for site in sites]


def _record(site: GenotypedVariant, is_imputed: bool) -> tuple[Variant, bytes]:
    alleles = [site.ref, *site.alts]
    usual = b"%b:%d:%b:%b" % (site.chromosome, site.position, site.ref, b",".join(site.alts))
    names = [usual if each is None else each for each in (site.identifier, site.rsid, site.chromosome)]
    if not 0 <= site.position < 2**32 or max(len(alleles), *map(len, names)) >= 2**16:
        raise DataError(f"BGEN cannot hold the variant at position {site.position}: that, or a name, is too large.")
    missing, bits, numbers = _probabilities(site) if is_imputed else _calls(site)
    ploidies = (2 + 128 * missing).astype(np.uint8).tobytes()
    block = struct.pack("<IHBB", len(missing), len(alleles), 2, 2) + ploidies + bytes([0, bits]) + numbers.tobytes()
    packed = deflate.zlib_compress(block, 1)
    pieces = [struct.pack("<H", len(each)) + each for each in names] + [struct.pack("<IH", site.position, len(alleles))]
    pieces += [struct.pack("<I", len(each)) + each for each in alleles] + [
        struct.pack("<II", len(packed) + 4, len(block))
    ]
    return Variant(site.chromosome, site.position, alleles, names[1], names[0], 0, 0), b"".join([*pieces, packed])


def _calls(site: GenotypedVariant) -> tuple[Array, int, Array]:
    """Encode hard calls, with a bit for each genotype but the last.

    Return the mask of missing samples, the number of bits of a probability, and the packed probabilities.
    """
    lower, higher = site.alleles()
    count, missing = (len(site.alts) + 1) * (len(site.alts) + 2) // 2, lower == MISSING
    genotypes = np.where(missing, -1, higher * (higher + 1) // 2 + lower)
    return missing, 1, np.packbits(genotypes[:, None] == np.arange(count - 1), bitorder="little")


def _probabilities(site: GenotypedVariant) -> tuple[Array, int, Array]:
    """Encode probabilities in 8 bits, and return them as `_calls` does.

    They are rounded down to 255ths, and the units that are left over go to the largest remainders.
    """
    chances, missing = site.probabilities()
    scaled = chances * np.float32(255) / np.maximum(chances.sum(axis=0), 1)
    units = np.floor(scaled)
    ranks = (units - scaled).argsort(axis=0, kind="stable").argsort(axis=0)
    units += ranks < 255 - units.sum(axis=0)
    return missing, 8, np.where(missing, 0, units[:2]).T.astype(np.uint8, order="C")
