"""Kernels for alignments, alleles, reference bases and genotypes."""
