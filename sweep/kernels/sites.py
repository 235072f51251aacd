"""What the site-by-site updates of a magnet work with.

Spins are either *colours*, one byte each (Potts; Ising is q = 2, and 1 is up), or unit *vectors*,
one row each (XY, Heisenberg). Ghost sites stand beyond open edges; their colour matches no other,
and their vector is zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline
from sweep.kernels.simd import Words, item

GHOST = 255
BATCH = 128  # attempts whose random words are drawn together

Spins = NDArray[Any]
Triple = tuple[float, float, float]


class Shape(NamedTuple):
    """The constants that a kernel is compiled for."""

    coordination: int
    components: int  # of a vector; 1 for Ising and 0 for Potts


class Sites(NamedTuple):
    kinds: NDArray[np.uint8]  # as in `Lattice.strides`
    strides: NDArray[np.int64]
    beta: float
    q: int
    step: float  # the largest tangent of half the angle by which a vector is turned
    odds: NDArray[np.int64]  # of a change of colour: see `dynamics.colour_tables`
    bond_changes: Words  # the digits of the probability that like colours are joined
    waves: NDArray[np.int32]  # [wave, site]: the weights of the measured sums
    words: Words  # scratch: the random words of a batch
    cluster: NDArray[np.int32]  # scratch: the sites of one cluster
    taken: NDArray[np.uint8]  # scratch: whether a site is in a cluster
    tally: NDArray[np.int64]  # scratch: one sum for each colour


@inline
def neighbour(sites: Sites, site: int, direction: int) -> Any:
    return site + item(sites.strides, item(sites.kinds, site) + direction)


@inline
def vector(spins: Spins, shape: Shape, site: int) -> Triple:
    row = spins[np.uint64(site)]
    return row[0], row[1], row[2] if shape.components == 3 else 0.0


@inline
def set_vector(spins: Spins, shape: Shape, site: int, value: Triple) -> None:
    row = spins[np.uint64(site)]
    row[0], row[1] = value[0], value[1]
    if shape.components == 3:
        row[2] = value[2]


@inline
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def plus(a: Triple, factor: float, b: Triple) -> Triple:
    """a + factor · b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inline
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def polished(a: Triple) -> Triple:
    """A unit vector with the rounding error taken out of its length, so that none builds up."""
    return plus(a, 0.5 - 0.5 * dot(a, a), a)


@inline
def local_field(spins: Spins, sites: Sites, shape: Shape, site: int) -> Triple:
    """The sum of a site's neighbours."""
    field = 0.0, 0.0, 0.0
    for k in range(shape.coordination):
        field = plus(field, 1.0, vector(spins, shape, neighbour(sites, site, k)))
    return field


@inline
def like(spins: Spins, sites: Sites, shape: Shape, site: int, colour: int) -> int:
    """How many of a site's neighbours have a colour."""
    count = 0
    for k in range(shape.coordination):
        count += item(spins, neighbour(sites, site, k)) == colour
    return count
