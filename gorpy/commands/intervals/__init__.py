"""Arithmetic on segments, as bedtools has it."""
