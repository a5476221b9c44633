"""Kernels for hashing, sorting, searching and joining rows."""
