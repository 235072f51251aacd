"""A magnet's spins and couplings, as its kernels see them.

Spins are either *colours*, one byte each (Potts), or unit *vectors*, one record each. An Ising spin
is a vector with one component, or on the classic lattices one of two colours, with 1 for up.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from sweep.jit import by_type, inline
from sweep.kernels.lanes import fetch, fma, times, zeros_like
from sweep.kernels.simd import item

Spins = NDArray[Any]
#: A tuple of a vector's components.
Vector = Any


class Neighbours(NamedTuple):
    """A site's kth neighbour is `site + strides[rows[site] + k]`, and `couplings` has their J.

    Sites with like surroundings share a row, so these tables stay in the CPU's cache. A missing
    neighbour has the stride 0 and the coupling 0.
    """

    rows: NDArray[Any]
    strides: NDArray[np.int64]
    couplings: NDArray[np.float64]
    present: NDArray[np.uint64]  # 1 for a neighbour, 0 for a missing one
    length: int  # of a row
    #: Empty, or of that length. Then it is part of the type, and loops over a row are unrolled.
    unrolled: tuple[int, ...]


class Magnet(NamedTuple):
    """All that the chains of a bundle have in common."""

    neighbours: Neighbours
    order: NDArray[np.int32]  # in which a sweep visits the sites
    field: float
    anisotropy: float
    q: int
    barker: bool  # whether Barker's rule takes the place of Metropolis's
    counted: bool  # whether the moves are those of `potts_moves`


def by_spin(colours: Any, *vectors: Any) -> Callable[..., Any]:
    """One compiled name for several functions, chosen by the spins or spin that come first.

    Give one function for all vectors, or one for each number of components.
    """

    def choose(kind: Any) -> int:
        if isinstance(getattr(kind, "dtype", None), types.Record):
            return min(int(kind.dtype.typeof("components").shape[0]), len(vectors))
        return min(len(kind), len(vectors)) if isinstance(kind, types.BaseTuple) else 0

    return by_type(choose, colours, *vectors)


@inline
def coordination(table: Neighbours) -> int:
    """The entries of a row that count."""
    return len(table.unrolled) or table.length


dot = by_spin(
    None,
    lambda a, b: a[0] * b[0],
    lambda a, b: fma(a[1], b[1], a[0] * b[0]),
    lambda a, b: fma(a[2], b[2], fma(a[1], b[1], a[0] * b[0])),
)
#: The vector with this first component, of the kind of `like`.
along_first = by_spin(
    None,
    lambda like, x: (zeros_like(like[0]) + x,),
    lambda like, x: (zeros_like(like[0]) + x, zeros_like(like[0])),
    lambda like, x: (zeros_like(like[0]) + x, zeros_like(like[0]), zeros_like(like[0])),
)


@inline
def polished(a: Vector) -> Vector:
    """A unit vector with the rounding error taken out of its length, so that none builds up."""
    return times(fma(dot(a, a), -0.5, 1.5), a)


@inline
def local_field(spins: Spins, magnet: Magnet, site: int) -> Vector:
    """The external field, plus Σ J s over a site's neighbours."""
    table = magnet.neighbours
    row, field = item(table.rows, site), along_first(fetch(spins, site), magnet.field)
    for k in range(row, row + coordination(table)):
        field = fma(fetch(table.couplings, k), fetch(spins, site + item(table.strides, k)), field)
    return field
