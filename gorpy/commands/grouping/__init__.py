"""Commands that sum up groups of rows."""
