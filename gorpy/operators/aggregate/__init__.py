"""Grouping of rows by bin and key, and the aggregates of each group."""
