"""The names of a VCF's fixed columns."""

from __future__ import annotations

SITE_NAMES = ("CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO")
FIXED_NAMES = (*SITE_NAMES, "FORMAT")
# What GOR calls the column of a file's only sample, so that the files of different people can be read as one table.
ONLY_SAMPLE = "VALUES"
