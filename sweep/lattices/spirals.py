"""The planar spirals of lowest energy, after J. M. Luttinger and L. Tisza, Phys. Rev. 70, 954.

A spiral turns by 2π q·n from cell 0 to cell n, and each site of the cell has an angle of its own.
Those angles are relaxed, and not taken from eigenvectors, which in a flat band would differ from
one machine to the next.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.lattice import Lattice

Floats = NDArray[np.float64]

# By dimension: the wave vectors tried along each axis, which make about a thousand in all.
_STEPS = {1: 720, 2: 36, 3: 12, 4: 6}
_SHORT_PERIODS = (2, 3, 4)  # discrete spins lock into these, whatever the best spiral is
_RELAXATIONS = 60
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # first angles that no symmetry holds in place
_DIGITS = 6  # energies that agree to so many are equal, and the earlier wave vector wins


def best_spirals(
    lattice: Lattice, couplings: Floats, preferred: Sequence[Sequence[float]]
) -> Iterator[Floats]:
    """Each site's angle in the best spiral that fits the box, and in the best of short periods."""
    periods = _STEPS[lattice.dimension], *_SHORT_PERIODS
    seen = []
    for period in periods:
        q = np.array([*preferred, *_wave_vectors(lattice, period)])
        energies, spins = _relaxed(lattice, couplings / np.abs(couplings).max(), q)
        best = np.argmin(energies.round(_DIGITS))
        if q[best].tolist() not in seen:
            seen.append(q[best].tolist())
            cells = zip(q[best], lattice.coordinates(), strict=False)
            turns = sum((along * n for along, n in cells), np.zeros(lattice.shape))
            yield 2 * np.pi * turns + np.angle(spins[:, best] / spins[0, best])


def _wave_vectors(lattice: Lattice, period: int) -> Iterator[tuple[float, ...]]:
    """Those that fit the box, and lie nearest to the multiples of 1 / `period`."""
    axes = []
    for side, boundary in zip(lattice.sides, lattice.boundaries, strict=True):
        q, shift = np.arange(period) / period, (boundary == "antiperiodic") / 2
        axes.append(
            q if boundary == "open" else np.unique(np.rint(q * side - shift) + shift) / side
        )
    return itertools.product(*axes)


def _relaxed(
    lattice: Lattice, couplings: Floats, q: Floats
) -> tuple[Floats, NDArray[np.complex128]]:
    """For each wave vector, the energy of a cell and its spins [site, q] as complex numbers."""
    bonds, count = lattice.cell.bonds, len(lattice.cell.sites)
    twisted = couplings[:, None] * np.exp(2j * np.pi * np.array([b.offset for b in bonds]) @ q.T)
    spins = np.exp(1j * _GOLDEN_ANGLE * np.arange(count))[:, None] * np.ones(len(q))
    for _, (site, ends) in itertools.product(range(_RELAXATIONS), enumerate(lattice.cell.ends)):
        field = spins[site] / 4  # some inertia, so that a site without a field stays as it is
        for kind, forward in ends:
            source, target = bonds[kind][:2]
            if source != target:
                pull = twisted[kind] if forward else twisted[kind].conj()
                field = field + pull * spins[target if forward else source]
        spins[site] = np.exp(1j * np.angle(field))
    products = np.array([spins[b.source].conj() * spins[b.target] for b in bonds])
    return -(twisted * products).real.sum(axis=0), spins
