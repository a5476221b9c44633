"""Parquet and BGEN: what is written comes back, and damage is an error."""

import struct
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import as_text, locus, random_rows, random_settings

from gorpy.errors import GorError

VARIANT_NAMES = ["Chrom", "Pos", "Ref", "Alt", "rsID", "Variant", "Values"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "", "-7"], pa.int32()),
        (["1", "3000000000"], pa.int64()),
        (["0.5", "", "1.0E-5"], pa.float64()),
        (["1", "0123"], pa.string()),
        (["1", "+1"], pa.string()),
        (["0.5", "9007199254740993"], pa.string()),
        (["1", "NA"], pa.string()),
        (["1", "1e999"], pa.string()),
    ],
)
def test_a_parquet_column_s_type_fits_its_last_row_too(cells, kind, gor, folder):
    rows = [["chr1", "1", cell] for cell in [cells[0]] * 12_000 + cells]
    (folder / "a.gor").write_text(as_text(rows, ["c", "p", "v"]))
    gor("gor a.gor | write a.parquet")
    assert pq.read_schema("a.parquet").field("v").type == kind
    assert gor("gor a.parquet") == rows


def test_single_precision_has_its_shortest_digits(gor):
    values = np.random.default_rng(1).integers(0, 0x7F800000, 20_000, np.uint32).view(np.float32)
    values = np.concatenate([values, -values[:99], np.float32(10) ** np.arange(-44, 38, dtype=np.float32)])
    pq.write_table(pa.table({"v": values}), "a.parquet")
    for (cell,), value in zip(gor("nor a.parquet"), values, strict=True):
        assert np.float32(cell) == value
        digits = [text.lower().partition("e")[0].replace(".", "").strip("-0") for text in (cell, str(value))]
        assert len(digits[0]) == len(digits[1]), (cell, value)


def random_calls(random, samples):
    rows = [row for row in random_rows(random, 60, 3000) if int(row[1]) < 2**31]
    calls = ("".join(random.choices("0123", k=samples)) for _ in rows)
    return [[*row[:2], "A", "CG", f"rs{row[-1]}", f"v{row[-1]}", each] for row, each in zip(rows, calls, strict=True)]


@pytest.mark.parametrize("seed", range(1, 13))
def test_bgen_gives_back_its_calls(seed, gor, folder):
    random = Random(seed)
    rows = random_calls(random, random.choice([1, 7, 8, 65])) or [["chr1", "1", "A", "C", "r", "v", "3"]]
    (folder / "a.gor").write_text(as_text(rows, VARIANT_NAMES))
    gor("gor a.gor | binarywrite a.bgen")
    spelt = {"0": "~~", "1": "!~", "2": "~!", "3": "  "}
    wanted = [[*row[:-1], "".join(map(spelt.get, row[-1]))] for row in rows]
    gor("gor a.bgen | binarywrite -imp b.bgen")
    Path("b.bgen.bgi").unlink()
    chromosome, start = locus(random.choice(rows))
    for name in ("a.bgen", "b.bgen"):
        assert gor(f"gor {name}", **random_settings(random)) == wanted
        within = [row for row in wanted if (chromosome, start) <= locus(row) <= (chromosome, start + 500)]
        assert gor(f"gor -p {chromosome.decode()}:{start}-{start + 500} {name}") == within


def plain_bgen(random, bits, samples):
    """One uncompressed variant in layout 2, and its VALUES."""
    most, packed, values, missing = 2**bits - 1, 0, "", [random.random() < 0.2 for _ in range(samples)]
    for sample in range(samples):
        first = random.randint(0, most)
        second = random.randint(0, most - first)
        packed |= (first | second << bits) << 2 * bits * sample
        p0, p1 = (np.float32(each) * (np.float32(1) / np.float32(most)) for each in (first, second))
        codes = (int((1 - float(p)) * 93 + 33.5) for p in (p1, np.float32(1) - p0 - p1))
        values += "  " if missing[sample] else "".join(map(chr, codes))
    block = struct.pack("<IHBB", samples, 2, 2, 2) + bytes([2 + 128 * each for each in missing]) + bytes([0, bits])
    block += packed.to_bytes((2 * bits * samples + 7) // 8, "little")
    variant = b"\1\0v\1\0r\1\0001" + struct.pack("<IHIcIcI", 5, 2, 1, b"A", 1, b"C", len(block)) + block
    return struct.pack("<IIII4sI", 20, 20, 1, samples, b"bgen", 2 << 2) + variant, values


@pytest.mark.parametrize("bits", range(1, 33))
def test_bgen_of_any_width_and_with_any_damage(bits, gor, folder):
    random = Random(bits)
    content, values = plain_bgen(random, bits, random.randint(1, 40))
    (folder / "a.bgen").write_bytes(content)
    assert gor("gor a.bgen") == [["chr1", "5", "A", "C", "r", "v", values]]
    for _ in range(20):
        at = random.randrange(len(content))
        (folder / "a.bgen").write_bytes(content[:at])
        with pytest.raises(GorError, match=r"a\.bgen"):
            gor("gor a.bgen")
        (folder / "a.bgen").write_bytes(content[:at] + random.randbytes(1) + content[at + 1 :])
        try:
            assert [len(row) for row in gor("gor a.bgen")] == [7]
        except GorError as error:
            assert "a.bgen" in str(error)


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_parquet_file_is_never_fewer_rows(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    rows = random_rows(random, 100)
    (folder / "a.gor").write_text(as_text(rows))
    gor("gor a.gor | write a.parquet")
    whole = Path("a.parquet").read_bytes()
    for _ in range(25):
        at = random.randrange(len(whole))
        Path("a.parquet").write_bytes(whole[:at] + random.choice([b"", random.randbytes(1) + whole[at + 1 :]]))
        try:
            assert len(gor("gor a.parquet")) == len(rows)
        except GorError as error:
            assert "a.parquet" in str(error)
