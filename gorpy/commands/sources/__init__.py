"""Commands that start a query."""
