"""Commands that look rows up by a key in another table."""
