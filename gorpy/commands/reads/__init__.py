"""Commands on sequence reads: rows with a CIGAR, from a BAM file or any table."""
