"""Sources that run a whole pipeline once for each part of the genome, of a table or of a dictionary."""
