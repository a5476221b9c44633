"""Rows in batches, the streams that carry them, and the pieces that commands share: order checks, sorting, merging,
the overlap sweep and aggregation.
"""
