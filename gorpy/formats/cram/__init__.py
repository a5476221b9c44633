"""CRAM files."""
