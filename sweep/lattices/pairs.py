"""Sums of sᵢ·sⱼ over all pairs at each displacement, and the G(r) and S(k) that follow from them.

The sums come from an FFT, which takes every axis as periodic. So an open axis is padded with as
many zeros, and an antiperiodic one with the opposite spins.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sweep.lattices.lattice import Lattice

Floats = NDArray[np.float64]

_AXES = "xyzw"
_BITS = 20  # kept after a sum's point: whole numbers then come out whole, on any machine


def sums_shape(lattice: Lattice) -> tuple[int, ...]:
    """[*displacement in cells, from site, to site]."""
    return *_periods(lattice), len(lattice.cell.sites), len(lattice.cell.sites)


def _periods(lattice: Lattice) -> tuple[int, ...]:
    axes = zip(lattice.sides, lattice.boundaries, strict=True)
    return tuple(side if boundary == "periodic" else 2 * side for side, boundary in axes)


def pair_sums(lattice: Lattice, components: Iterable[NDArray[Any]]) -> Floats:
    """[sample, *sums_shape], from each component of the spins as [sample, *shape]."""
    periods, axes = _periods(lattice), range(-lattice.dimension, 0)
    twisted = [
        a for a, edge in zip(axes, lattice.boundaries, strict=True) if edge == "antiperiodic"
    ]
    cross: Any = 0
    for component in components:
        spins = np.moveaxis(component.reshape(len(component), *lattice.sides, -1), -1, 1)
        for axis in twisted:
            spins = np.concatenate([spins, -spins], axis)
        waves = fft.rfftn(spins.astype(np.float64), periods, axes)  # [sample, site, *q]
        cross = cross + waves.conj()[:, :, None] * waves[:, None]
    sums = fft.irfftn(cross, periods, axes, overwrite_x=True)
    sums *= 2.0 ** (_BITS - len(twisted))
    np.rint(sums, out=sums)
    sums *= 2.0**-_BITS
    return np.moveaxis(sums, (1, 2), (-2, -1))


def displacements(lattice: Lattice) -> dict[str, NDArray[Any]]:
    """The coordinates of `correlation`: cells along each axis, then the two sites if need be."""
    found = {f"d{axis}": np.arange(side) for axis, side in zip(_AXES, lattice.sides, strict=False)}
    sites = np.arange(len(lattice.cell.sites))
    return found | ({"from_site": sites, "to_site": sites} if len(sites) > 1 else {})


def correlation(lattice: Lattice, sums: Floats) -> Floats:
    """⟨s₀·sᵣ⟩, averaged over the pairs that the box has at each displacement."""
    pairs = np.ones((), np.int64)
    for side, boundary in zip(lattice.sides, lattice.boundaries, strict=True):
        pairs = np.multiply.outer(pairs, side - np.arange(side) * (boundary == "open"))
    means = sums[tuple(map(slice, lattice.sides))] / pairs[..., None, None]
    np.fill_diagonal(means[(0,) * lattice.dimension], 1)  # s·s, whatever the samples are
    return means if len(lattice.cell.sites) > 1 else means[..., 0, 0]


def wave_vectors(lattice: Lattice) -> dict[str, Floats]:
    """The coordinates of `structure_factor`, in reciprocal cells."""
    axes = zip(_AXES, lattice.sides, lattice.boundaries, zones(lattice), strict=False)
    return {
        f"k{axis}": (np.arange(side * count) + (boundary == "antiperiodic") / 2) / side
        for axis, side, boundary, count in axes
    }


@functools.lru_cache(maxsize=64)
def zones(lattice: Lattice) -> tuple[int, ...]:
    """The reciprocal cells along each axis after which S(k) repeats, if 1 or 3; else 2."""
    apart = np.array(lattice.cell.sites) - lattice.cell.sites[0]
    return tuple(
        next((n for n in (1, 3) if np.allclose(n * along, np.rint(n * along))), 2)
        for along in apart.T
    )


def structure_factor(lattice: Lattice, sums: Floats) -> Floats:
    """⟨|Σ s exp(-i k·r)|²⟩ / N, with every site at its true position."""
    waves, q = fft.fftn(sums, axes=range(lattice.dimension)), list(wave_vectors(lattice).values())
    periods, sites = _periods(lattice), np.array(lattice.cell.sites)
    index = np.ix_(*(np.rint(k * n).astype(int) % n for k, n in zip(q, periods, strict=True)))
    total = np.zeros(tuple(map(len, q)))
    for first, second in zip(*np.triu_indices(len(sites)), strict=True):
        apart = zip(np.ix_(*q), sites[second] - sites[first], strict=True)
        phase = math.prod(np.exp(-2j * np.pi * k * x) for k, x in apart)
        total += (1 if first == second else 2) * (waves[..., first, second][index] * phase).real
    copies = 2 ** lattice.boundaries.count("antiperiodic")
    return np.asarray(total / (copies * lattice.sites))
