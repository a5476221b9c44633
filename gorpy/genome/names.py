"""The spellings of a chromosome's name."""

from __future__ import annotations

from collections.abc import Callable

Renaming = Callable[[bytes], bytes]
HUMAN_CHROMOSOMES = {str(name).encode() for name in [*range(1, 23), "X", "Y", "XY", "M", "MT"]}


def other_spellings(chromosome: bytes) -> set[bytes]:
    """Return the names that differ from this one only by the prefix chr. M and MT count as one."""
    stem = chromosome.removeprefix(b"chr")
    stems = {b"M", b"MT"} if stem in (b"M", b"MT") else {stem}
    return stems if stem != chromosome else {b"chr" + stem for stem in stems}


def add_prefix(chromosome: bytes) -> bytes:
    """Spell a name with the prefix chr, as UCSC does. MT becomes chrM."""
    stem = chromosome.removeprefix(b"chr")
    return b"chr" + (b"M" if stem == b"MT" else stem)


def strip_prefix(chromosome: bytes) -> bytes:
    """Spell a name without the prefix chr, as Ensembl does. chrM becomes MT."""
    stem = chromosome.removeprefix(b"chr")
    return b"MT" if stem == b"M" else stem


def add_prefix_if_human(chromosome: bytes) -> bytes:
    """Add chr to the name of a human chromosome. Variant and read formats always get this renaming."""
    return add_prefix(chromosome) if chromosome in HUMAN_CHROMOSOMES else chromosome
