"""Ordered configurations, from which a magnet's cold chains start."""

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.protocol import Parameters


def ordered_signs(p: Parameters) -> NDArray[np.int8]:
    """The ±1 of the lowest regular pattern: uniform, alternating, or up-up-down."""
    lattice, couplings = lattice_of(p), couplings_of(p)
    uniform = np.full(lattice.shape, 1 if p.field >= 0 else -1, np.int8)
    if couplings.min() >= 0:
        return uniform
    if not lattice.classic:
        gauge = lattice.gauge(couplings)
        return uniform if gauge is None else uniform * gauge
    patterns = [uniform * (1 - 2 * lattice.parity().view(np.int8)), uniform]
    if lattice.name == "triangular":
        x, y = lattice.coordinates()
        patterns.append(np.where((x + y) % 3 == 0, -uniform, uniform))

    def energy(signs: NDArray[np.int8]) -> float:
        up = (signs > 0).astype(np.int32)
        neighbours = (lattice.shifted(up, k) for k in range(lattice.coordination))
        broken = sum(np.count_nonzero(other == 1 - up) for other in neighbours) / 2
        return float(2 * p.coupling * broken - 2 * p.field * np.count_nonzero(up))

    return min(patterns, key=energy)
