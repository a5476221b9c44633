"""Commands that cut, join and rewrite the text of cells."""
