"""Give an expression its form (integer, double, text or condition) and evaluate it a batch at a time."""
