"""A module for each family of functions. Each lists its declarations in FUNCTIONS."""
