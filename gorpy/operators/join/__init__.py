"""Joins of two streams by position: overlapping rows, and the nearest ones."""
