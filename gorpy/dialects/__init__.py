"""Other query languages, lowered to the same streams, expressions and kernels."""
