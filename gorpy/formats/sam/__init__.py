"""SAM files."""
