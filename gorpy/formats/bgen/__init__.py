"""BGEN files of genotype probabilities."""
