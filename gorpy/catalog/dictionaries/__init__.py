"""Dictionaries (.gord, .nord): text files that list tables with the same columns, and tags to choose them by."""
