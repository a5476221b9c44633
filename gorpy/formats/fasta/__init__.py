"""Reference genomes, as FASTA files or as folders with a file for each chromosome."""
