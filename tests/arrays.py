"""Synthetic Affymetrix arrays in each format, for the tests and the benchmark of RMA."""

import struct

import numpy as np


def intensities(random, count):
    """Noise and signal, with one decimal, so that many are equal."""
    signal = random.exponential(1, count) * 2 ** np.random.default_rng(0).uniform(2, 10, count)
    return (random.normal(100, 10, count) + signal * random.uniform(0.5, 2)).round(1).clip(0, 65535).astype("f4")


def header(columns, rows, chip):
    return f"Cols={columns}\nRows={rows}\nDatHeader=[0..1] \x14 {chip}.1sq \x14\n"


def text_cel(means, columns, chip="Demo"):
    cells = [f"{at % columns:3}\t{at // columns:3}\t{float(mean)!r}\t1.0\t 16\n" for at, mean in enumerate(means)]
    top = f"[CEL]\nVersion=3\n\n[HEADER]\n{header(columns, len(means) // columns, chip)}\n[INTENSITY]\n"
    top += f"NumberCells={len(means)}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n"
    return (top + "".join(reversed(cells)) + "\n[MASKS]\nNumberCells=0\n").replace("\n", "\r\n").encode()


def binary_cel(means, columns, chip="Demo"):
    texts = [header(columns, len(means) // columns, chip).encode(), b"Percentile", b""]
    cells = np.zeros(len(means), "<f4,<f4,<i2")
    cells["f0"] = means
    top = struct.pack("<5i", 64, 4, len(means) // columns, columns, len(means))
    return top + b"".join(struct.pack("<i", len(each)) + each for each in texts) + bytes(16) + cells.tobytes()


def console_cel(means, columns, chip="Demo", kind=b"affymetrix-calvin-intensity", order=("StdDev", "Intensity")):
    def counted(content):
        return struct.pack(">i", len(content)) + content

    def wide(text):
        return struct.pack(">i", len(text)) + text.encode("utf-16-be")

    parameters = {"cel-rows": struct.pack(">i12x", len(means) // columns), "cel-cols": struct.pack(">i", columns)}
    parameters["array-type"] = (chip + "\0\0").encode("utf-16-be")
    top = counted(kind) + counted(b"id") + wide("") + wide("en-US") + struct.pack(">i", len(parameters))
    top += b"".join(wide(f"affymetrix-{key}") + counted(value) + wide("x") for key, value in parameters.items())
    content = struct.pack(">BBiI", 59, 1, 1, 14 + len(top)) + top + bytes(4)
    content += struct.pack(">IIi", 0, len(content) + 16, 2) + wide("")
    for name in order:
        values = means if name == "Intensity" else 0 * means
        described = wide(name) + struct.pack(">iI", 0, 1) + wide(name) + struct.pack(">biI", 6, 4, len(values))
        start = len(content) + 8 + len(described)
        content += struct.pack(">II", start, start + 4 * len(values)) + described + values.astype(">f4").tobytes()
    return content


WRITERS = [text_cel, binary_cel, console_cel]
