"""Compiled loops: arrays in, arrays out, with the GIL released. They know no column names or options.

Each module is Python that Cython compiles; cells.pxd names the C types. Bounds checks are off, so a kernel checks
every length that comes from a file. Words are read in little-endian order.
"""
