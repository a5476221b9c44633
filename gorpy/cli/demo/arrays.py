"""Three tiny Affymetrix arrays and their annotation. DEMO1 is four times as high in the last."""

from __future__ import annotations

from pathlib import Path
from random import Random

from gorpy.cli.demo.rows import write_rows

SIDE, PROBES_PER_GENE = 24, 8
BRIGHTNESS = {"control1": 1.0, "control2": 1.6, "treated": 0.7}


def write_arrays(folder: Path, random: Random) -> None:
    """Write the arrays as text CEL files, and the table that gives each probe's probeset."""
    genes = [cell // PROBES_PER_GENE for cell in range(SIDE**2)]
    write_rows(folder / "probes.tsv", [("probe", "probeset"), *enumerate((f"DEMO{gene + 1}" for gene in genes), 1)])
    levels = [2**8, *(2 ** (2 + random.expovariate(0.4) % 10) for _ in range(max(genes)))]
    signals = [levels[gene] * random.uniform(0.5, 2) for gene in genes]
    top = f"[CEL]\nVersion=3\n\n[HEADER]\nCols={SIDE}\nRows={SIDE}\n\n[INTENSITY]\nNumberCells={SIDE**2}\nCellHeader=X"
    for name, brightness in BRIGHTNESS.items():
        raised = [
            signal * 4 if name == "treated" and gene == 0 else signal
            for signal, gene in zip(signals, genes, strict=True)
        ]
        means = (brightness * (random.gauss(80, 6) + signal) for signal in raised)
        cells = [(at % SIDE, at // SIDE, f"{mean:.1f}", 9, 16) for at, mean in enumerate(means)]
        write_rows(folder / f"{name}.CEL", [(top, "Y", "MEAN", "STDV", "NPIXELS"), *cells])
