"""From a magnet's lattice to the tables of its kernels: neighbours, bonds and the order of a sweep.

Away from the edges, all cells have the same surroundings. So the tables hold one row for each site
of a *sample* of the lattice, which has its edges and just one cell between them.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.magnets.spins import Neighbours
from sweep.lattices.lattice import Lattice

# A sweep takes so many like sites of alternate cells in a row. They are seldom neighbours, so the
# CPU works on several at once, and they are few enough to be in its cache when the others follow.
_RUN = 32
# Unrolling the loops over neighbours gains up to half, but each length needs seconds of compiling.
# So tiny lattices share one kernel, as do those with rows too long to gain.
_FEWEST_UNROLLED, _LONGEST_UNROLLED = 64, 26


class _Surroundings(NamedTuple):
    """The bonds of each site of the sample, as [site, direction]."""

    strides: NDArray[np.int64]
    kind: NDArray[np.int16]
    sign: NDArray[np.int8]  # -1 across an antiperiodic edge, and 0 where there is no bond
    forward: NDArray[np.bool_]  # whether the site is the bond's source


def neighbours(lattice: Lattice, couplings: Any, dtype: Any = np.int32) -> Neighbours:
    """The neighbours of every site, given J for each kind of bond."""
    strides, kind, sign, _ = _surroundings(lattice)
    weights = np.asarray(couplings, np.float64)[kind] * sign
    return table(_rows(lattice, dtype), strides, weights, lattice.coordination)


def bonds(lattice: Lattice, weights: Any, directed: bool = False) -> Neighbours:
    """Each bond at one of its ends, given a weight for each kind of bond.

    A `directed` weight changes its sign at a bond's target.
    """
    strides, kind, sign, forward = _surroundings(lattice)
    at_source, loads = [], [0] * len(lattice.cell.sites)
    for bond in lattice.cell.bonds:  # an even share keeps the loop over a site's bonds short
        at_source.append(loads[bond.source] <= loads[bond.target])
        loads[bond.source if at_source[-1] else bond.target] += 1
    own = (forward == np.array(at_source)[kind]) & (sign != 0)
    signed = np.asarray(weights, np.float64)[kind] * np.where(directed & ~forward, -sign, sign)
    first = np.argsort(~own, axis=1, kind="stable")
    strides, signed = (np.take_along_axis(x * own, first, axis=1) for x in (strides, signed))
    return table(_rows(lattice, np.int32), strides, signed, max(loads))


def table(rows: NDArray[Any], strides: Any, weights: Any, length: int) -> Neighbours:
    """From each site's row, and the strides and weights [row, direction]."""
    present = (strides != 0).astype(np.uint64)
    unrolled = (
        (0,) * length if len(rows) >= _FEWEST_UNROLLED and length <= _LONGEST_UNROLLED else ()
    )
    return Neighbours(rows, strides.ravel(), weights.ravel(), present.ravel(), length, unrolled)


@functools.lru_cache(maxsize=2)
def sweep_order(lattice: Lattice) -> NDArray[np.int32]:
    """The sites in the order of a sweep."""
    period = 2 * len(lattice.cell.sites)
    block = np.arange(_RUN * period, dtype=np.int32).reshape(_RUN, period).T.ravel()
    order = (np.arange(0, lattice.sites, len(block), dtype=np.int32)[:, None] + block).ravel()
    return order[order < lattice.sites]


def _sample_cells(lattice: Lattice) -> list[NDArray[np.int64]]:
    """Along each axis: the cells whose bonds reach past an edge, and the first of the others."""
    reaches = np.abs([bond.offset for bond in lattice.cell.bonds]).max(axis=0)
    return [
        np.unique(np.r_[0 : reach + 1, side - reach : side].clip(0, side - 1))
        for side, reach in zip(lattice.sides, reaches, strict=True)
    ]


@functools.lru_cache(maxsize=2)
def _rows(lattice: Lattice, dtype: Any) -> NDArray[Any]:
    axes = [*_sample_cells(lattice), np.arange(len(lattice.cell.sites))]
    shape = [len(cells) for cells in axes]
    rows = (lattice.coordination * np.arange(np.prod(shape))).astype(dtype).reshape(shape)
    lengths = zip(axes, (*lattice.sides, len(lattice.cell.sites)), strict=True)
    like = [np.searchsorted(cells, np.arange(length), "right") - 1 for cells, length in lengths]
    return rows[np.ix_(*like)].ravel()


@functools.lru_cache(maxsize=16)
def _surroundings(lattice: Lattice) -> _Surroundings:
    cells, basis = _sample_cells(lattice), len(lattice.cell.sites)
    sample = dataclasses.replace(lattice, sides=tuple(map(len, cells)))
    other, kind, sign, forward = sample.neighbour_table
    here = [x.reshape(-1, 1) for x in np.meshgrid(*cells, np.arange(basis), indexing="ij")]
    offsets = np.array([bond.offset for bond in lattice.cell.bonds]).T
    there = [x + np.where(forward, n[kind], -n[kind]) for x, n in zip(here, offsets, strict=False)]
    shape = (*lattice.sides, basis)
    target = np.ravel_multi_index((*there, other % basis), shape, mode="wrap")
    strides = np.where(sign != 0, target - np.ravel_multi_index(here, shape), 0)
    return _Surroundings(strides, kind, sign, forward)
