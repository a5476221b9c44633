"""The columns of BED and of the formats that extend it, under their UCSC names."""

from __future__ import annotations

PEAK_NAMES = "chrom chromStart chromEnd name score strand signalValue pValue qValue peak"
BED_NAMES = {
    ".bed": "chrom chromStart chromEnd name score strand thickStart thickEnd itemRgb blockCount blockSizes blockStarts",
    ".bedgraph": "chrom chromStart chromEnd dataValue",
    ".narrowpeak": PEAK_NAMES,
    ".broadpeak": PEAK_NAMES,
}
BED_SKIPPED = (b"#", b"track ", b"track\t", b"browser ", b"browser\t")
