"""Commands on the genotypes of a cohort, which lie side by side in one cell; and their statistics."""
