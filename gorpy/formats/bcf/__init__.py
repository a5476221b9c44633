"""BCF files."""
