"""The kinds of update that a magnet has, and how many clusters make one Wolff sweep."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Parameters

CLUSTER_UPDATES = ("wolff", "swendsen-wang")
#: The updates that visit the sites in a fixed order, which chains can do side by side.
IN_ORDER = ("metropolis", "overrelaxed", "wolff")

# The sweeps of each round of the pilot chain, after which its count of clusters is corrected.
_PILOT_ROUNDS = (2, 2, 2, 2, 4, 8, 24)


def pilot_generator() -> np.random.Generator:
    """All chains of a point use the same pilot, so that their sweeps are alike."""
    return np.random.Generator(np.random.SFC64(0))


def clusters_per_sweep(p: Parameters, count: NDArray[np.int64], sweep: Callable[[], int]) -> int:
    """How many Wolff clusters move about half of the spins, judged from a pilot chain.

    `sweep()` advances the pilot by as many clusters as `count` holds, and returns the number of
    spins moved. The count must be fixed beforehand: ending a sweep once enough spins have moved
    would bias the measurements.
    """
    sites, clusters = lattice_of(p).sites, 1
    for sweeps in _PILOT_ROUNDS:
        count[0] = clusters
        moved = sum(sweep() for _ in range(sweeps))
        clusters = max(1, round(sites / 2 * clusters * sweeps / moved)) if moved else 1
    return clusters
