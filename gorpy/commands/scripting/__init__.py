"""Steps that watch or pass on rows without changing them, and reports."""
