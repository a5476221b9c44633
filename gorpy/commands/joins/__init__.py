"""Commands that bring two inputs together."""
