"""The .gorz format, against a reader and a writer that follow docs/formats.md as plainly as can be."""

import hashlib
import struct
import zlib
from contextlib import suppress
from itertools import pairwise
from random import Random

import numpy as np
import pytest
import zstandard
from tables import NAMES, locus, random_rows, random_settings, store

from gorpy.errors import DataError
from gorpy.kernels.formats.compression import inflate


def base128(data):
    number = int.from_bytes(data, "little")
    return bytes((number >> 7 * at & 127) + 33 for at in range((8 * len(data) + 6) // 7))


def from_base128(coded):
    size = 7 * len(coded) // 8
    return (sum((byte - 33) << 7 * at for at, byte in enumerate(coded)) % (1 << 8 * size)).to_bytes(size, "little")


def lines_of(rows):
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def block_line(last_row, kind, block):
    packed = zstandard.ZstdCompressor(write_content_size=False).compress(block) if kind & 2 else zlib.compress(block)
    return "\t".join(last_row[:2]).encode() + b"\t" + bytes([kind]) + base128(packed) + b"\n"


def plain_gorz(random, rows, kind):
    """Blocks of any size, which may hold several chromosomes."""
    cuts = sorted({0, len(rows), *random.choices(range(len(rows) + 1), k=12)})
    blocks = [rows[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    return b"## a note\n#" + lines_of([NAMES]) + b"".join(block_line(each[-1], kind, lines_of(each)) for each in blocks)


def packed_gorz():
    """Three rows, with a column for each coding."""
    numbers = {3: ">q3I", 4: ">q3H", 5: ">q3B", 9: ">q3B", 10: ">q3H", 11: ">q3I"}
    columns = [(23, b"chr1\0", ["chr1"] * 3), (7, struct.pack(">qi", 10, 5), ["15", "20", "25"])]
    for code, layout in numbers.items():
        columns.append(
            (code, struct.pack(layout, -5, 1, 200, 3), ["-4", "195", "-2"] if code < 9 else ["-4", "196", "199"])
        )
    columns += [
        (12, struct.pack(">q3b", 2**40, -1, 2, -3), [str(2**40 + n) for n in (-1, 1, -2)]),
        (13, struct.pack(">q3h", 0, -300, 2, 3), ["-300", "-298", "-295"]),
        (19, b"", [""] * 3),
        (21, struct.pack(">i", 7) + "x\0\0é\0".encode(), ["x", "", "é"]),
        (22, b"\2p\0q\0\1\0\1", ["q", "p", "q"]),
        (28, b"\2p\0q\0\1\xff\0", ["q", "p", "p"]),
        (24, b"\1\0\7", ["B", "A", ""]),
        (25, b"\1\xff\0", ["B", "A", "A"]),
        (29, struct.pack(">3h", 1, 0, -1), ["B", "B", "A"]),
    ]
    table = struct.pack(">H", 3) + b"".join(
        struct.pack(">BH", step, 2) + b"A\0B\0" for step in (len(columns) - 3, 1, 1)
    )
    block = (
        struct.pack(">H", 3) + bytes(code for code, _, _ in columns) + b"\0" + b"".join(data for _, data, _ in columns)
    )
    names = "\t".join(f"c{at}" for at in range(len(columns))).encode()
    return names, table, block, [list(row) for row in zip(*(cells for _, _, cells in columns), strict=True)]


def write_packed(path, names, table, block):
    path.write_bytes(names + b"\0" + base128(zlib.compress(table)) + b"\n" + block_line(["chr1", "25"], 1, block))


@pytest.mark.parametrize("seed", range(40))
def test_what_is_written_follows_the_format(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    rows = [
        [*row[:5], random.choice(["é f", "007", "", "x" * 300])]
        for row in random_rows(random, random.choice([0, 1, 200]))
    ]
    name = store(gor, random, "in", rows, "gor")
    gor(f"gor {name} | write -m -i FULL -l {random.choice([0, 1, 9])} a.gorz", **random_settings(random))
    content = (folder / "a.gorz").read_bytes()
    header, *lines = content.split(b"\n")[:-1]
    blocks = []
    for line in lines:
        chromosome, position, payload = line.split(b"\t", 2)
        assert payload[0] == 2
        assert zstandard.get_frame_parameters(from_base128(payload[1:])).has_checksum
        blocks.append(
            [row.split("\t") for row in zstandard.decompress(from_base128(payload[1:])).decode().splitlines()]
        )
        assert {row[0] for row in blocks[-1]} == {chromosome.decode()}
        assert locus(blocks[-1][-1]) == (chromosome, int(position))
    assert header.decode().split("\t") == NAMES
    assert [row for block in blocks for row in block] == rows == gor("gor a.gorz")
    assert (folder / "a.gorz.md5").read_text() == hashlib.md5(content).hexdigest()
    assert f"## LINE_COUNT = {len(rows)}\n" in (folder / "a.gorz.meta").read_text()
    for chromosome, position, end in (
        line.split(b"\t") for line in (folder / "a.gorz.gori").read_bytes().splitlines()[1:]
    ):
        assert content[: int(end)].split(b"\n")[-2].startswith(b"%b\t%b\t" % (chromosome, position))


@pytest.mark.parametrize("seed", range(40))
def test_blocks_of_any_size_are_read_and_sought(seed, gor, folder, tiny_pieces):
    random = Random(seed)
    rows = random_rows(random, random.choice([5, 200]))
    (folder / "a.gorz").write_bytes(plain_gorz(random, rows, random.choice([0, 2, 0x30])))
    assert gor("gor a.gorz") == rows
    for chromosome in {row[0] for row in rows}:
        assert gor(f"gor -p {chromosome} a.gorz") == [row for row in rows if row[0] == chromosome]
    assert gor("gor -chr strip a.gorz") == [[row[0][3:], *row[1:]] for row in rows]


def test_every_packed_coding(gor, folder):
    *parts, rows = packed_gorz()
    write_packed(folder / "a.gorz", *parts)
    assert gor("gor a.gorz") == rows


def mutated(random, content):
    content = bytearray(content)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(content))
        content[at : at + random.choice([1, 1, 1, 5])] = random.choice([b"", b"\n", b"\t", b"\0", random.randbytes(1)])
    return bytes(content)


@pytest.mark.parametrize("seed", range(150))
def test_a_damaged_block_is_an_error_or_harmless(seed, gor, folder):
    random = Random(seed)
    rows = random_rows(random, 60)
    content = plain_gorz(random, rows, 0)
    start = content.index(b"Id\n") + 3
    (folder / "a.gorz").write_bytes(content[:start] + mutated(random, content[start:]))
    with suppress(DataError):
        gor(f"gor -p {rows[30][0]}:{rows[30][1]} a.gorz")
    try:
        assert gor("gor a.gorz") == rows
    except DataError as error:
        assert "a.gorz" in str(error)


@pytest.mark.parametrize("seed", range(300))
def test_a_damaged_packed_block_never_crashes(seed, gor, folder):
    """It has been compressed after the damage, so no checksum can tell."""
    random = Random(seed)
    names, table, block, _ = packed_gorz()
    write_packed(folder / "a.gorz", names, mutated(random, table) if seed % 4 == 0 else table, mutated(random, block))
    try:
        assert all(row[1].strip().lstrip("-").isdigit() for row in gor("gor a.gorz"))
    except DataError as error:
        assert "a.gorz" in str(error)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_of_any_size_are_inflated_within_the_limits(seed):
    random = Random(seed)
    texts = [random.randbytes(3) * random.choice([0, 1, 9000, 400_000]) for _ in range(8)] + [b"a"]
    codecs = [zlib, zstandard.ZstdCompressor(), zstandard.ZstdCompressor(write_content_size=False)]
    chosen = random.choices(codecs[seed % 3 :] if seed else [zlib], k=len(texts))
    payloads = [codec.compress(text) for codec, text in zip(chosen, texts, strict=True)]
    blocks = b"".join(payloads), np.cumsum([0, *map(len, payloads)]), np.array([int(each != zlib) for each in chosen])
    largest, total = max(map(len, texts)), sum(map(len, texts))
    data, ends = inflate(*blocks, largest, total)
    assert [data[start:stop].tobytes() for start, stop in pairwise(ends)] == texts
    for limits in ((largest - 1, total), (largest, total - 1)):
        with pytest.raises(ValueError):
            inflate(*blocks, *limits)


@pytest.mark.parametrize("payload", [b"", b"\x50\x2a\x4d\x18\0\0\0\0", zstandard.compress(b"chr1\t1\n") + b"more"])
def test_a_zstd_block_must_be_a_frame(payload, gor, folder):
    """The library finds no fault with nothing, or with a frame that is to be skipped."""
    (folder / "a.gorz").write_bytes(b"Chrom\tPos\nchr1\t1\t\2" + base128(payload) + b"\n")
    with pytest.raises(DataError, match=r"a\.gorz is damaged"):
        gor("gor a.gorz")


def test_blocks_are_full_and_smaller_than_zlib_makes_them(gor, folder):
    gor("gorrows -p chr1:1-4000000 -step 97 | calc Id 'rs'+str(mod(pos*pos,999983)) | calc AF 1/pos | write a.gorz")
    stored = [from_base128(line.split(b"\t")[2][1:]) for line in (folder / "a.gorz").read_bytes().split(b"\n")[1:4]]
    for frame in stored:
        text = zstandard.decompress(frame)
        assert 65536 - 100 < len(text) <= 65536
        assert len(frame) < len(zlib.compress(text, 1))
