"""PLINK 2 files, which are only written."""
