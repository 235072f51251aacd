"""From one byte for each Ising spin, in lattice order, to the bits of a `Layout`, and back.

An up spin is 1, and a down spin 0 or -1. The sites of a row go to two strings in turn, so a vector
of bytes fills 32 bits of each. The last few sites, where no vector fits, are copied one by one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.ising.layout import Layout
from sweep.kernels.simd import (
    LANES,
    Words,
    even_bytes,
    from_even_bytes,
    item,
    load,
    pick,
    splat,
    store,
)

_PIECE = 8 * LANES  # sites in a vector of bytes
_EACH_BYTE = 0x0101010101010101
_EVEN_BYTES = 0x00FF00FF00FF00FF


@inline
def _put(bits: Words, at: int, run: int, length: int) -> None:
    """Write the first `length` bits of `run` over zeros, from bit `at` on."""
    word, shift = np.uint64(at >> 6), at & 63
    run &= (1 << length) - 1
    bits[word] |= np.uint64(run << shift)
    bits[word + np.uint64(1)] |= np.uint64(run >> 1 >> (63 - shift))


@inline
def _get(bits: Words, at: int) -> Any:
    """The 64 bits from bit `at` on."""
    low, high, shift = np.uint64(item(bits, at >> 6)), item(bits, (at >> 6) + 1), at & 63
    return np.int64(low >> np.uint64(shift)) | high << 1 << (63 - shift)


@inline
def _bit(layout: Layout, row: int, along: int) -> Any:
    return item(layout.rows, 2 * row + along % 2) + along // 2


@subroutine
def pack(spins: NDArray[np.uint8], layout: Layout, bits: Words) -> None:
    """Copy spins to their bits."""
    bits[:] = 0
    for row in range(len(layout.rows)):
        for along in range(0, layout.row_length, _PIECE):
            site, length = row * layout.row_length + along, min(_PIECE, layout.row_length - along)
            if site + _PIECE <= layout.sites:
                up = load(spins, site) ^ load(spins, site) >> 1
                _put(bits, _bit(layout, row, along), even_bytes(up), (length + 1) // 2)
                _put(bits, _bit(layout, row, along + 1), even_bytes(up >> 8), length // 2)
            else:
                for k in range(length):
                    is_up = 1 if item(spins, site + k) == 1 else 0
                    _put(bits, _bit(layout, row, along + k), is_up, 1)


@subroutine
def unpack(bits: Words, layout: Layout, spins: NDArray[np.uint8], down: int) -> None:
    """The inverse of `pack`. What spills over the end of a row is overwritten by the next."""
    for row in range(len(layout.rows)):
        for along in range(0, layout.row_length, _PIECE):
            site = row * layout.row_length + along
            if site + _PIECE <= layout.sites:
                even = from_even_bytes(_get(bits, _bit(layout, row, along)))
                odd = from_even_bytes(_get(bits, _bit(layout, row, along + 1)))
                up = pick(splat(_EVEN_BYTES), even, odd)
                store(spins, site, pick(up, splat(_EACH_BYTE), splat(down)))
            else:
                for k in range(min(_PIECE, layout.row_length - along)):
                    spins[site + k] = 1 if _get(bits, _bit(layout, row, along + k)) & 1 else down
