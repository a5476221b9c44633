"""Turn a BGEN variant's probabilities into characters."""

from __future__ import annotations

import cython
from cython.cimports.gorpy.kernels.text.cells import SPACE, Byte, Bytes, BytesOut, Int, Word
from cython.cimports.libc.string import memcpy


def encode_layout_1(stored: Bytes, out: BytesOut) -> None:
    """Encode a layout 1 variant in `out` as two characters for each sample, from its three 16-bit numbers."""
    one: cython.float = 1
    if len(stored) != 3 * len(out):
        raise ValueError("a variant has the wrong number of samples")
    with cython.nogil:
        for at in range(out.shape[0]):
            first: Int = 6 * (at >> 1)
            is_missing: cython.bint = True
            for byte in range(6):
                is_missing &= stored[first + byte] == 0
            probability: cython.float = stored[first + 2 + 2 * (at & 1)] + 256 * stored[first + 3 + 2 * (at & 1)]
            code: cython.float = (one - probability / 32768) * 93 + 33
            out[at] = SPACE if is_missing else _character(code)


def encode_layout_2(stored: Bytes, out: BytesOut) -> None:
    """Encode a layout 2 probability block in `out` as two characters for each sample.

    A variant that is damaged, or that GOR cannot show, raises ValueError.
    """
    samples: Int = len(out) // 2
    size: Int = len(stored)
    if size < 10 + samples or int.from_bytes(bytes(stored[:4]), "little") != samples:
        raise ValueError("a variant has the wrong number of samples")
    if bytes(stored[4:8]) != b"\2\0\2\2" or stored[8 + samples]:
        raise ValueError("a variant is phased, is not diploid, or has other than two alleles")
    bits: Int = stored[9 + samples]
    if not 1 <= bits <= 32 or size < 10 + samples + (2 * samples * bits + 7) // 8:
        raise ValueError("a variant's probabilities do not fit its block")
    one: cython.float = 1
    unit: cython.float = one / ((cython.cast(Word, 1) << bits) - 1)
    probabilities = cython.declare(cython.float[2])  # type: ignore[misc, valid-type]
    with cython.nogil:
        for sample in range(samples):
            for which in range(2):
                bit: Int = (2 * sample + which) * bits
                at: Int = 10 + samples + (bit >> 3)
                word: Word = 0
                if at + 8 <= size:
                    memcpy(cython.address(word), cython.address(stored[at]), 8)
                else:
                    memcpy(cython.address(word), cython.address(stored[at]), size - at)
                probabilities[which] = cython.cast(Int, word >> (bit & 7) & (cython.cast(Word, 1) << bits) - 1) * unit
            last: cython.float = one - probabilities[0] - probabilities[1]
            is_missing: cython.bint = stored[8 + sample] >= 128
            out[2 * sample] = SPACE if is_missing else _character((1.0 - probabilities[1]) * 93 + 33)
            out[2 * sample + 1] = SPACE if is_missing else _character((1.0 - last) * 93 + 33)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _character(code: float) -> Byte:
    return cython.cast(Byte, min(max(code + 0.5, 33.0), 126.0))
