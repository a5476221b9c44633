"""GTF and GFF, the formats of gene annotations."""
