"""The columns that the lines of GTF and GFF files are read as."""

from __future__ import annotations

ANNOTATION_ENDINGS = (".gtf", ".gff", ".gff3")
ANNOTATION_NAMES = ("Chrom", "Start", "End", "Source", "Type", "Score", "Strand", "Phase", "Attributes")
