"""Functions on the reference genome, and on sequences."""

from __future__ import annotations

import os
from functools import partial
from itertools import product

import numpy as np

from gorpy.data.arrays import Ints
from gorpy.data.cells import concat_cells
from gorpy.data.lists import Lists
from gorpy.data.parts import print_numbers
from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import RowSelection, fail_where
from gorpy.genome.build import read_bases
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import MAX_BYTES, Text
from gorpy.kernels.text.characters import count_byte, mismatches, reverse, translated
from gorpy.kernels.text.strings import character_counts
from gorpy.kernels.text.substrings import chunks

COMPLEMENTS = bytes.maketrans(b"ACGTacgt()", b"TGCAtgca)(")
CAPITALS = bytes.maketrans(b"acgt", b"ACGT")
# The standard genetic code, for the codons in the order TTT, TTC, TTA, TTG, TCT...
CODE = "FFLLSSSSYYXXCCXWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
NAMES = "Ala Cys Asp Glu Phe Gly His Ile Lys Leu Met Asn Pro Gln Arg Ser Thr Val Trp STO Tyr ???"
LONG_NAMES = dict(zip("ACDEFGHIKLMNPQRSTVWXY?", NAMES.split(), strict=True))


def reference_bases(
    rows: RowSelection, chromosomes: Text, firsts: Ints, lasts: Ints, build: bytes | None = None
) -> Text:
    """Read the bases from `firsts` to `lasts`, both included, from the query's reference or from that in `build`."""
    lengths = lasts.astype(np.float64) - firsts + 1
    fail_where(
        (lengths < 0) | (lengths > MAX_BYTES), lambda row: f"There are no bases from {firsts[row]} to {lasts[row]}"
    )
    reference = rows.context.genome.reference if build is None else rows.context.reference(os.fsdecode(build))
    return read_bases(reference, chromosomes, firsts, lasts)


def reverse_complement(text: Text) -> Text:
    """Reverse each sequence, and swap A with T, C with G, and ( with ). Case is kept."""
    return reverse(translated(text, COMPLEMENTS))


def amino_acids(is_long: bool, text: Text) -> Text:
    """Translate codons by the standard genetic code, into three-letter names if `is_long` and else into letters."""
    table = KeyTable()
    table.add(Text.of([bytes(codon) for codon in product(b"TCAG", repeat=3)]))
    names = Text.of([(LONG_NAMES[letter] if is_long else letter).encode() for letter in "?" + CODE])
    codons = Lists(*chunks(translated(text, CAPITALS), np.full(text.size, 3)))
    return codons.holding(names.take(table.find(codons.items) + 1)).joined(b"")


def differences(left: Text, right: Text) -> Ints:
    """Count the positions at which two sequences differ, plus the difference in their lengths."""
    result: Ints = mismatches(left, right)[1] + np.abs(character_counts(left) - character_counts(right))
    return result


def signature(refs: Text, alts: Text) -> Text:
    """Say how many more of each base the alternative allele has than the reference, as in A1C0G-1T0."""
    a, c, g, t = (print_numbers(count_byte(alts, base) - count_byte(refs, base)) for base in b"ACGT")
    return concat_cells(b"A", a, b"C", c, b"G", g, b"T", t)


FUNCTIONS = [
    Function(
        "REFBASE(chrom,i)",
        "The reference's base at position i; N outside the sequence.",
        "refbase(Chrom,Pos)",
        {"rows, text, int -> text": lambda rows, chromosomes, at: reference_bases(rows, chromosomes, at, at)},
    ),
    Function(
        "REFBASES(chrom,i,j)",
        "The reference's bases from position i to j, both included.",
        "refbases(Chrom,Pos-2,Pos+2)",
        {"rows, text, int, int -> text": reference_bases},
    ),
    Function(
        "REFBASES_WITH_BUILD(chrom,i,j,reference)",
        "The same from another FASTA file or folder. Its path needs no quotes.",
        "refbases_with_build(Chrom,Pos,Pos+2,ref/chromSeq)",
        {"rows, text, int, int, setting -> text": reference_bases},
    ),
    Function(
        "REVCOMPL(s)",
        "Reversed, with A and T, C and G, and ( and ) swapped. Case and other characters stay.",
        "revcompl(Ref+'cg')",
        {"text -> text": reverse_complement},
    ),
    Function("RC(s)", "The same as REVCOMPL.", "rc(Ref+Alt)", {"text -> text": reverse_complement}),
    Function(
        "REVCIGAR(s)",
        "The operations in reverse.",
        "revcigar('3S'+Pos+'M')",
        {"text -> text": partial(reverse, by_operation=True)},
    ),
    Function(
        "CODONS2AMINOS(s)",
        "By the standard genetic code. A stop is STO, and an unknown codon is ???.",
        "codons2aminos('ATGGC'+Ref)",
        {"text -> text": partial(amino_acids, True)},
    ),
    Function(
        "CODONS2SHORTAMINOS(s)",
        "The same in single letters, with X and ?.",
        "codons2shortaminos('ATGGC'+Ref)",
        {"text -> text": partial(amino_acids, False)},
    ),
    Function(
        "HAPLDIFF(s,t)",
        "The number of positions that differ, plus the difference in length.",
        "hapldiff(Ref,Alt)",
        {"text, text -> int": differences},
    ),
    Function(
        "VARSIG(ref,alt)",
        "For each capital base, how many more alt has than ref.",
        "varsig(Ref,Alt)",
        {"text, text -> text": signature},
    ),
]
