"""The rotations, reflections and shifts that a magnet's bonds, box and edges share.

In equilibrium, pairs of sites that a symmetry relates are equally correlated. An ordered chain may
never show that, since it keeps the direction that its order chose. An average over them does.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.cells import SAME_LENGTH, Bond, Cell
from sweep.lattices.lattice import Lattice
from sweep.lattices.pairs import Floats, sums_shape

Integers = NDArray[np.int64]


class Symmetry(NamedTuple):
    """It takes site a of cell n to site `sites[a]` of cell `turn @ n + shifts[a]`."""

    turn: Integers
    sites: Integers
    shifts: Integers

    def of_bond(self, bond: Bond) -> Bond:
        source, target = bond.source, bond.target
        offset = self.turn @ bond.offset + self.shifts[target] - self.shifts[source]
        return Bond(self.sites[source], self.sites[target], tuple(offset), "").oriented()


def symmetrised(lattice: Lattice, couplings: Floats, sums: Floats) -> Floats:
    """Pair sums, each averaged over all the pairs that a symmetry relates to it."""
    classes, sizes = _classes(lattice, tuple(couplings))
    return np.asarray((np.bincount(classes.ravel(), sums.ravel()) / sizes)[classes])


@functools.lru_cache(maxsize=2)
def _classes(lattice: Lattice, couplings: tuple[float, ...]) -> tuple[Integers, Integers]:
    """A number for each pair sum, which related ones share, and how many have each number."""
    shape = sums_shape(lattice)
    *apart, source, target = np.indices(shape, sparse=True)
    lowest = np.arange(np.prod(shape)).reshape(shape)
    for turn, sites, shifts in symmetries(lattice, couplings):
        image = [
            (sum(m * n for m, n in zip(row, apart, strict=True) if m) + by[target] - by[source])
            % period
            for row, by, period in zip(turn, shifts.T, shape, strict=False)
        ]
        lowest = np.minimum(lowest, lowest[*image, sites[source], sites[target]])
    _, classes, sizes = np.unique(lowest, return_inverse=True, return_counts=True)
    return classes.reshape(shape), sizes


def symmetries(lattice: Lattice, couplings: tuple[float, ...]) -> Iterator[Symmetry]:
    """The shifts by part of a cell, and then one symmetry for each rotation or reflection.

    `couplings` holds J for each kind of bond. Any other symmetry is a product of two of these.
    """
    cell, edges = lattice.cell, np.array(lattice.boundaries) != "periodic"
    J: defaultdict[Bond, float] = defaultdict(float)
    for bond, value in zip(cell.bonds, couplings, strict=True):
        J[bond.oriented()._replace(coupling="")] += value

    def holds(symmetry: Symmetry) -> bool:
        keeps_edges = not np.ptp(symmetry.shifts[:, edges], axis=0).any()
        return keeps_edges and all(J.get(symmetry.of_bond(b), 0) == J[b] for b in J)

    yield from filter(holds, _onto_sites(cell, np.eye(cell.dimension, dtype=np.int64)))
    for turn in _turns(cell):
        if _keeps_box(lattice, turn):
            yield from itertools.islice(filter(holds, _onto_sites(cell, turn)), 1)


def _turns(cell: Cell) -> list[Integers]:
    """The matrices of 0 and ±1 that keep the lengths of the lattice vectors, and their angles."""
    vectors = np.array(cell.vectors)
    metric, lengths = vectors @ vectors.T, np.linalg.norm(vectors, axis=1)
    slack = 2 * SAME_LENGTH * np.outer(lengths, lengths)
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=cell.dimension)))
    products = steps @ metric @ steps.T
    images: list[list[int]] = [[]]  # of the vectors so far, as indices into `steps`
    for k in range(cell.dimension):
        images = [
            [*earlier, int(step)]
            for step in np.flatnonzero(abs(products.diagonal() - metric[k, k]) <= slack[k, k])
            for earlier in images
            if (abs(products[step, earlier] - metric[k, :k]) <= slack[k, :k]).all()
        ]
    return [steps[image].T for image in images if round(abs(np.linalg.det(steps[image]))) == 1]


def _keeps_box(lattice: Lattice, turn: Integers) -> bool:
    """Whether periods stay periods, and each edge goes to an edge of its kind."""
    sides, boundaries = np.array(lattice.sides), np.array(lattice.boundaries)
    alike = (sides == sides[:, None]) & (boundaries == boundaries[:, None])
    from_one_alike = (np.count_nonzero(turn, axis=1) == 1) & (turn * alike).any(axis=1)
    periods_fit = not (turn * sides % sides[:, None]).any()
    return periods_fit and bool(from_one_alike[boundaries != "periodic"].all())


def _onto_sites(cell: Cell, turn: Integers) -> Iterator[Symmetry]:
    """Each way to shift the turned sites back onto sites."""
    positions = np.array(cell.sites, np.float64)
    turned = (positions - positions[0]) @ turn.T
    for first in positions:
        apart = (turned + first)[:, None] - positions  # [site, its image, axis]
        sites = abs(apart - np.rint(apart)).max(axis=2).argmin(axis=1)
        shifts = turned + first - positions[sites]
        if abs(shifts - np.rint(shifts)).max() < SAME_LENGTH and len(set(sites)) == len(sites):
            yield Symmetry(turn, sites, np.rint(shifts).astype(np.int64))
