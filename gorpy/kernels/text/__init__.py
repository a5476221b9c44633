"""Kernels that hold, split, build, compare and search cells of text."""
