"""VCF, the text format of variants and genotypes."""
