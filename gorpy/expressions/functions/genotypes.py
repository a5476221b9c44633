"""Functions that compare the genotypes of a child and its parents, given as IUPAC codes or as alleles."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.data.arrays import Bools, Ints
from gorpy.data.cells import by_distinct, choose_cells
from gorpy.data.lists import Lists
from gorpy.errors import excerpt
from gorpy.expressions.declaration import Function
from gorpy.expressions.rows import RowSelection, Values, fail_where
from gorpy.kernels.genomics.bases import UNKNOWN_BASES
from gorpy.kernels.genomics.variant_matching import VariantSet, genotype_shares
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.characters import count_byte, translated
from gorpy.kernels.text.strings import find

ALLELES = {"A": "AA", "C": "CC", "G": "GG", "T": "TT", "M": "AC", "R": "AG", "W": "AT", "S": "CG", "Y": "CT", "K": "GT"}
ALLELES |= dict.fromkeys(["N", "-", "?", "U", ""], "ACGT")
UNKNOWN = list(ALLELES).index("U")
# For each code: its first two alleles, and which of the four bases it has.
FIRST_TWO = np.array([["ACGT".index(base) for base in alleles[:2]] for alleles in ALLELES.values()])
HAS = np.array([[base in alleles for base in "ACGT"] for alleles in ALLELES.values()])
TO_COMMAS = bytes.maketrans(b"/|", b",,")


def _one_of(words: list[str], picks: Ints) -> Text:
    return Text.of([word.encode() for word in words]).take(picks.astype(np.int64, copy=False))


def _codes(text: Text) -> Ints:
    table = KeyTable()
    table.add(Text.of([code.encode() for code in ALLELES]))
    numbers = table.find(text)
    fail_where(numbers < 0, lambda row: f"'{excerpt(text[row])}' is not an IUPAC code for a genotype")
    return np.minimum(numbers, UNKNOWN)  # the empty text counts as U


class Carriers(NamedTuple):
    """Flags that say, for each row, which parent carries the child's first allele, x, and its second, y."""

    father_x: Bools
    father_y: Bools
    mother_x: Bools
    mother_y: Bools

    @property
    def explain_child(self) -> Bools:
        """True for the rows in which the child can have had one allele from each parent."""
        return (self.father_x & self.mother_y) | (self.father_y & self.mother_x)


def _iupac_carriers(child: Ints, father: Ints, mother: Ints) -> Carriers:
    return Carriers(*(HAS[parent, FIRST_TWO[child, allele]] for parent in (father, mother) for allele in (0, 1)))


def iupac_status(*trio: Text) -> Text:
    """Classify the IUPAC codes of child, father and mother: 0 if inconsistent, 1 if of unknown phase, and else 2."""
    child, father, mother = map(_codes, trio)
    all_mixed = np.minimum(child, np.minimum(father, mother)) >= 4
    unphased = (child == UNKNOWN) | (all_mixed & ((father == mother) | (father == UNKNOWN) | (mother == UNKNOWN)))
    return _one_of(["0", "1", "2"], _iupac_carriers(child, father, mother).explain_child * (2 - unphased))


def iupac_allele(from_father: bool, *trio: Text) -> Text:
    """Return the allele that the father or the mother gave, from the IUPAC codes of child, father and mother."""
    child, father, mother = map(_codes, trio)
    father_x, father_y, mother_x, mother_y = _iupac_carriers(child, father, mother)
    mother_gives_x = (mother_x & ~mother_y) | (father_y & ~father_x & mother_x & mother_y)
    is_y = mother_gives_x & ~(father_x & ~father_y) if from_father else ~mother_gives_x
    return _one_of([*"ACGT"], FIRST_TWO[child, is_y.astype(np.int64)])


def shared_alleles(rows: RowSelection, chromosomes: Text, *genotypes: Values) -> Ints:
    """Count the alleles that two genotypes share. Each genotype is three columns: a position, a ref and alleles."""
    genome = rows.context.genome
    result = np.empty(rows.size, np.int64)
    for name, chosen in by_distinct(chromosomes):
        first, second = (VariantSet(*(column.take(chosen) for column in genotypes[at : at + 3])) for at in (0, 3))
        result[chosen] = genotype_shares(
            first, second, genome.reference.bases(name) if genome.has_reference else UNKNOWN_BASES
        )
    return result


def trio(
    answer: str, rows: RowSelection, chromosomes: Text, position: Ints, ref: Text, child: Text, *parents: Text
) -> Text:
    """Compare a child's alleles with its parents', for GTSTAT, GTFA and GTMA.

    `answer` is "status", or "father" or "mother" for the allele that this parent gave. `parents` holds a position, a
    ref and alleles for the father, and then for the mother.
    """
    alleles = Lists.split(translated(child, TO_COMMAS))
    is_single, is_phased = alleles.counts == 1, count_byte(child, ord("|")) > 0
    x, y = alleles.at(0), alleles.at(np.minimum(alleles.counts - 1, 1))
    carriers = Carriers(
        *(
            shared_alleles(rows, chromosomes, position, ref, each, *parents[at : at + 3]) > 0
            for at in (0, 3)
            for each in (x, y)
        )
    )
    father_x, father_y, mother_x, mother_y = carriers
    if answer == "status":
        unphased = np.logical_and.reduce(carriers) & ~is_phased & ~is_single
        return _one_of(["0", "1", "2"], carriers.explain_child * (2 - unphased))
    only_father_x, only_father_y = father_x & ~mother_x, father_y & ~mother_y
    only_mother_x, only_mother_y = mother_x & ~father_x, mother_y & ~father_y
    if answer == "father":
        is_y = ~is_phased & ~only_father_x & (only_father_y | (~only_mother_y & only_mother_x))
    else:
        is_y = is_phased | (~only_mother_x & (only_mother_y | ~only_father_y))
    return choose_cells(is_y, y, x)


def _of_codes(name: str, meaning: str, body: partial[Text]) -> Function:
    return Function(
        f"{name}(child,father,mother)", meaning, f"{name.lower()}('R','A','K')", {"text, text, text -> text": body}
    )


def _of_trio(name: str, meaning: str, answer: str) -> Function:
    example = f"{name.lower()}(Chrom,Pos,Ref,Ref+'/'+Alt,Pos,Ref,Alt+'/'+Alt,Pos,Ref,Ref+'/'+Ref)"
    signatures = {"rows, text" + ", int, text, text" * 3 + " -> text": partial(trio, answer)}
    return Function(f"{name}(chrom,child,father,mother)", meaning, example, signatures)


STATUS = "0 if the parents cannot have had the child; 1 if it is unknown which gave which allele; else 2."
FUNCTIONS = [
    Function(
        "IUPAC2GT(code)",
        "The code's alleles, joined by /. N, U, -, ? and the empty text stand for all four.",
        "iupac2gt('R')",
        {"text -> text": lambda text: _one_of(["/".join(alleles) for alleles in ALLELES.values()], _codes(text))},
    ),
    Function(
        "IHA(code,s)",
        "1 if s occurs among the code's alleles, and else 0.",
        "iha('R',Ref)",
        {
            "text, text -> int": lambda text, s: (find(_one_of([*ALLELES.values()], _codes(text)), s) >= 0).astype(
                np.int64
            )
        },
    ),
    _of_codes("IUPACGTSTAT", STATUS, partial(iupac_status)),
    _of_codes("IUPACFA", "The allele that the father gave.", partial(iupac_allele, True)),
    _of_codes("IUPACMA", "The allele that the mother gave.", partial(iupac_allele, False)),
    Function(
        "GTSHARE(chrom,pos1,ref1,alleles1,pos2,ref2,alleles2)",
        """How many alleles two genotypes share: 0, 1 or 2. Alleles are separated by , / or |, and match if they give
        the same sequence, however they are written.""",
        "gtshare(Chrom,Pos,Ref,Ref+'/'+Alt,Pos,Ref+'T',Alt+'T')",
        {"rows, text" + ", int, text, text" * 2 + " -> int": shared_alleles},
    ),
    _of_trio("GTSTAT", STATUS + " Each person is a position, a ref and alleles, as for GTSHARE.", "status"),
    _of_trio("GTFA", "The allele that the father gave: the first, if the child is written with |.", "father"),
    _of_trio("GTMA", "The allele that the mother gave.", "mother"),
]
