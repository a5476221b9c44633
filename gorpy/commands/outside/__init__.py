"""Commands that get rows from programs and databases."""
