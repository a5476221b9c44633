"""Conversions between gorpy's columns and Arrow's arrays."""
