"""The endings of VCF files, and the names of their fixed columns."""

from __future__ import annotations

VCF_ENDINGS = (".vcf", ".gvcf")
SITE_NAMES = ("CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO")
FIXED_NAMES = (*SITE_NAMES, "FORMAT")
# What GOR calls the column of a file's only sample, so that the files of different people can be read as one table.
ONLY_SAMPLE = "VALUES"
