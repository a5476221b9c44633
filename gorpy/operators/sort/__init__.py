"""Sorting of rows, in memory and on disk."""
