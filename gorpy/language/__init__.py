"""Query text, read into statements, steps, words and expression trees that remember where they stood. No I/O."""
