"""Commands that choose, check or order rows."""
