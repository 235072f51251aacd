"""Sweeps at zero temperature, which take a regular pattern down to a nearby minimum.

`other` is a table of neighbours, with N for none, and `J` holds each of those bonds' coupling.
Each kernel returns the energy that it leaves.
"""

import numpy as np
from numpy.typing import NDArray

from sweep.jit import kernel

Floats = NDArray[np.float64]
Table = NDArray[np.int32]


@kernel
def quench_colours(
    spins: NDArray[np.uint8], other: Table, J: Floats, field: float, gain: Floats, sweeps: int
) -> float:
    """Give each site its best colour under H = -Σ J δ(sᵢ, sⱼ) - h Σ δ(sᵢ, 0).

    `gain` is scratch space, with an entry for each colour.
    """
    energy = 0.0
    for sweep in range(sweeps + 1):
        energy, changes = 0.0, 0
        for site in range(len(spins)):
            gain[:] = 0.0
            gain[0] = field
            for k in range(other.shape[1]):
                if J[site, k]:
                    gain[spins[other[site, k]]] += J[site, k]
            for colour in range(len(gain)):
                if sweep < sweeps and gain[colour] > gain[spins[site]]:
                    spins[site], changes = colour, changes + 1
            energy -= (gain[spins[site]] + field * (spins[site] == 0)) / 2
        if not changes:
            break
    return energy


@kernel
def quench_vectors(
    spins: Floats,
    other: Table,
    J: Floats,
    field: float,
    anisotropy: float,
    pull: Floats,
    sweeps: int,
) -> float:
    """Turn each spin downhill under H = -Σ J sᵢ·sⱼ - h Σ (first component) - D Σ (last)².

    `pull` is scratch space, with an entry for each component.
    """
    energy, components = 0.0, len(pull)
    for sweep in range(sweeps + 1):
        energy = 0.0
        for site in range(len(spins)):
            spin, length = spins[site], 0.0
            energy -= field * spin[0] + anisotropy * spin[-1] ** 2
            for c in range(components):
                bonds = 0.0
                for k in range(other.shape[1]):
                    if J[site, k]:
                        bonds += J[site, k] * spins[other[site, k], c]
                energy -= bonds * spin[c] / 2
                # An easy plane acts as |D| times the other components squared, so no step climbs.
                easy = (c == components - 1) == (anisotropy > 0)
                pull[c] = bonds + field * (c == 0) + 2 * abs(anisotropy) * easy * spin[c]
                length += pull[c] ** 2
            if sweep < sweeps and length > 0:
                for c in range(components):
                    spin[c] = pull[c] / np.sqrt(length)
    return energy
