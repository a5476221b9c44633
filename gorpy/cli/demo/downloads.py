"""Files in the forms of Bgee, UniProt and IntAct, for the data lake. Their ids are made up."""

from __future__ import annotations

from itertools import product
from pathlib import Path
from random import Random

from gorpy.cli.demo.rows import write_rows

GENES = range(1, 21)
TISSUES = {"UBERON:0002107": "liver", "UBERON:0000955": "brain"}
BGEE_NAMES = (
    "Experiment ID",
    "Library ID",
    "Library type",
    "Gene ID",
    "Anatomical entity ID",
    "Anatomical entity name",
    "FPKM",
)


def write_downloads(folder: Path, random: Random) -> None:
    """Write one small download each of Bgee's expression levels, UniProt's ids and IntAct's interactions."""
    levels = [
        ("E1", "L1", "paired", f"ENSG{gene:011}", tissue, f'"{TISSUES[tissue]}"', random.randint(1, 9999) / 100)
        for tissue, gene in product(TISSUES, GENES)
    ]
    write_rows(folder / "bgee.tsv", [BGEE_NAMES, *levels])
    names = {"Ensembl": "ENSG{:011}.1", "Gene_Name": "DEMO{}", "NCBI_TaxID": "9606"}
    write_rows(
        folder / "idmapping.dat", [(f"P{n:05}", kind, names[kind].format(n)) for n, kind in product(GENES, names)]
    )
    terms = ['psi-mi:"MI:0915"(physical association)', 'psi-mi:"MI:0469"(IntAct)']
    edges = [
        [*(f"uniprotkb:P{gene:05}" for gene in random.sample(GENES, 2)), *"----", 'psi-mi:"MI:0018"(two hybrid)', "-"]
        for _ in range(30)
    ]
    rows = [(*edge, f"pubmed:{random.randint(1, 4)}", "taxid:9606", "taxid:9606", *terms) for edge in edges]
    write_rows(folder / "intact.txt", [("#ID(s) interactor A", "ID(s) interactor B"), *rows])
