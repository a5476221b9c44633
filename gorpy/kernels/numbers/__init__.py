"""Kernels that parse, print and calculate with numbers."""
