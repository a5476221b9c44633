"""Genome coordinates: chromosome names, ranges, and the reference build."""
