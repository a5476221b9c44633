"""Rows from programs and databases."""
