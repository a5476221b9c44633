"""The columns that aligned reads have, whether they come from a BAM, a SAM or a CRAM file."""

READ_NAMES = [
    "Chromo",
    "Pos",
    "End",
    "QName",
    "Flag",
    "MapQ",
    "Cigar",
    "MD",
    "MRNM",
    "MPOS",
    "ISIZE",
    "SEQ",
    "QUAL",
    "TAG_VALUES",
]
