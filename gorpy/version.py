"""The versions of gorpy and of the language that it speaks."""

__version__ = "0.1.0"
LANGUAGE_VERSION = "5.11.0"  # of the GORpipe whose language this speaks
