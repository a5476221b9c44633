"""Commands that choose, add or change columns."""
