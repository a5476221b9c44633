"""RMA: from Affymetrix CEL files to expression values, as Bioconductor computes them. docs/rma.md describes it."""

from gorpy.rma.steps import background, convert, expression, normalize, run, summarize

__all__ = ["background", "convert", "expression", "normalize", "run", "summarize"]
