"""A query engine for genomic data that speaks GOR. docs/architecture.md describes the layers."""

__version__ = "0.1.0"
LANGUAGE_VERSION = "5.11.0"  # of the GORpipe whose language this speaks
