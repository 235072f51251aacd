"""From one byte for each Ising spin, in lattice order, to the bits of a `Layout`, and back.

The sites of a row go to two strings in turn, so a vector of bytes fills 32 bits of each.
The bytes are 0 or 1, and the array must go on for `SLACK` bytes after the last site.
"""

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.layout import Layout
from sweep.kernels.simd import LANES, Words, even_bytes, from_even_bytes, item, load, store

SLACK = _PIECE = 8 * LANES


@inline
def _put(bits: Words, at: int, run: int, length: int) -> None:
    """Write the first `length` bits of `run` over zeros, from bit `at` on."""
    word, shift = np.uint64(at >> 6), at & 63
    run &= (1 << length) - 1
    bits[word] |= np.uint64(run << shift)
    bits[word + np.uint64(1)] |= np.uint64(run >> 1 >> (63 - shift))


@inline
def _get(bits: Words, at: int) -> int:
    """The 64 bits from bit `at` on."""
    low, high, shift = np.uint64(item(bits, at >> 6)), item(bits, (at >> 6) + 1), at & 63
    return int(np.int64(low >> np.uint64(shift)) | high << 1 << (63 - shift))


@subroutine
def pack(spins: NDArray[np.uint8], layout: Layout, bits: Words) -> None:
    """Copy spins to their bits."""
    bits[:] = 0
    for row in range(len(layout.rows)):
        even, odd, start = layout.rows[row, 0], layout.rows[row, 1], row * layout.row_length
        for done in range(0, layout.row_length, _PIECE):
            piece, length = load(spins, start + done), min(_PIECE, layout.row_length - done)
            _put(bits, even + done // 2, even_bytes(piece), (length + 1) // 2)
            _put(bits, odd + done // 2, even_bytes(piece >> 8), length // 2)


@subroutine
def unpack(bits: Words, layout: Layout, spins: NDArray[np.uint8]) -> None:
    """The inverse of `pack`. What spills over the end of a row is overwritten by the next."""
    after_the_sites = load(spins, layout.sites)
    for row in range(len(layout.rows)):
        even, odd, start = layout.rows[row, 0], layout.rows[row, 1], row * layout.row_length
        for done in range(0, layout.row_length, _PIECE):
            evens = from_even_bytes(_get(bits, even + done // 2))
            odds = from_even_bytes(_get(bits, odd + done // 2))
            store(spins, start + done, evens | odds << 8)
    store(spins, layout.sites, after_the_sites)
