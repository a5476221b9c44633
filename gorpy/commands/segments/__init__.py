"""Commands that make segments: zero-based, half-open stretches in columns 2 and 3."""
