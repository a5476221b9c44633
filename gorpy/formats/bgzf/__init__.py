"""Block gzip, which BAM and indexed text are stored in, and its indexes."""
