"""The transition of Berezinskii, Kosterlitz and Thouless, from the helicity modulus Υ.

At the transition βΥ = 2/π + 1/(πz), where z - ½ ln z = ln L + C follows from Kosterlitz's flow.
The two constants are slightly changed by windings around the box (Hasenbusch, cond-mat/0502556).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sweep.statistics import extrapolation
from sweep.statistics.binning import Floats
from sweep.statistics.extrapolation import LENGTHS, Fit
from sweep.statistics.scaling import Curve

JUMP, AMPLITUDE = 0.636508, 0.318899
_USUAL_CONSTANT = 0.5  # a first guess of C, which is of order 1
_ITERATIONS = 30  # in solving for z: each gains a factor of 2z, which is over 3
_OF_THE_LATTICE = 4  # the natural size of the correction in 1/L²: βΥ's, times dz/d(βΥ) at small L


def first_guess(helicity: Curve, L: float) -> float | None:
    """The β at which one size has about the value that it has at the transition, if it is near."""
    distance = np.abs(helicity.betas * helicity.replicas[0] - at_scale(np.log(L) + _USUAL_CONSTANT))
    return float(helicity.betas[np.nanargmin(distance)]) if np.isfinite(distance).any() else None


def at_scale(scale: Floats) -> Floats:
    """βΥ where z - ½ ln z has this value."""
    z = scale + 1
    for _ in range(_ITERATIONS):
        z = scale + np.log(z) / 2
    return np.asarray(JUMP + AMPLITUDE / z)


@np.errstate(all="ignore")
def step(helicity: Mapping[float, Curve], sizes: Sequence[float], beta: float) -> Fit:
    """The fit, made linear around `beta`. Its parameters are β_BKT - `beta`, and C."""
    value, change = (
        np.stack([helicity[L].at(beta, order) for L in sizes], axis=1) for order in (0, 1)
    )
    L, z = np.array(sizes, float), AMPLITUDE / (beta * value - JUMP)
    data = z - np.log(z) / 2 - np.log(L)
    shift = (z[0] - 0.5) * z[0] / AMPLITUDE * (value[0] + beta * change[0])
    corrections = [
        np.stack([1 / z[0], 1 / z[0] ** 2, _OF_THE_LATTICE * (length / L) ** 2], axis=1)[None]
        for length in LENGTHS
    ]
    design = np.stack([shift, np.ones(len(L))], axis=1)
    return extrapolation.fit(data[:, None], design[None], corrections)
