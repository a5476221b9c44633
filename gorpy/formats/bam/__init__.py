"""BAM files. SAM and CRAM are turned into BAM, and share its columns."""
