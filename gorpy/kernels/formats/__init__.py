"""Kernels that decode and encode the bytes of file formats."""
