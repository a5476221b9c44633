"""One name for each chromosome, whichever source it comes from, so that their tables join."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa

from gorpy.data.arrow.buffers import text_array
from gorpy.kernels.text.cells import Text

# Numbers, with the arms of a fly's or an ape's; the Roman numerals of yeast and worm; and the sex chromosomes.
BARE = r"\d+[LRAB]?|[IVX]+|[YZW]"
# dbSNP calls the human ones by their RefSeq accessions.
ACCESSIONS = {f"NC_{at:06}": name for at, name in enumerate([*map(str, range(1, 23)), "X", "Y"], 1)}
ACCESSIONS["NC_012920"] = "M"


def chromosome_name(name: str) -> str:
    """Return UCSC's name for a chromosome, and a scaffold's as it is."""
    bare = ACCESSIONS.get(name.partition(".")[0]) or re.sub(r"(?i)^chr", "", name)
    if bare.upper() in ("M", "MT"):
        return "chrM"
    return f"chr{bare}" if re.fullmatch(BARE, bare) else name


def with_chromosome_names(batch: Any) -> Any:
    """Rename the chromosomes in the last column of a record batch."""
    coded = batch.columns[-1].dictionary_encode()
    names = Text.of([chromosome_name(name).encode() for name in coded.dictionary.to_pylist()])
    return pa.record_batch(
        [*batch.columns[:-1], text_array(names, pa.string()).take(coded.indices)], batch.schema.names
    )
