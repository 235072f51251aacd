"""A continuous transition: β_c, ν, γ/ν and the universal ratios, in one fit over sizes.

At β_c, a ratio such as the Binder cumulant is the same at any size, its slope grows as L^(1/ν), and
χ as L^(γ/ν). The logarithm of each has corrections in powers of 1/L.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.statistics import extrapolation
from sweep.statistics.binning import Floats
from sweep.statistics.extrapolation import LENGTHS, Fit
from sweep.statistics.scaling import Curve, error

#: The range of ω, the exponent of the leading correction, if nothing is known of the model.
OMEGAS = (0.5, 2.0)  # from a mean-field model's, in its number of sites, to a lattice's own
OMEGAS_WITH_DISORDER = (0.3, 2.0)  # a diluted Ising magnet has ω near 1/3
_OMEGA_STEP = 1.25  # between those that are tried: over a few sizes, closer ones look alike
# The natural size of a correction to a logarithm, at L = 1. A cumulant saturates, so it has less.
_NATURAL, _OF_A_CUMULANT = 0.7, 0.3
_ANALYTIC = (2.0, 4.0)  # the powers of 1/L that any lattice gives


@dataclass(frozen=True)
class Law:
    """A quantity of each size, which at β_c is a constant or a power of L."""

    curves: Mapping[float, Curve]
    is_power: bool = False
    derivative: int = 0
    saturates: bool = False

    def logarithms(self, sizes: Sequence[float], beta: float) -> tuple[Floats, Floats]:
        """The logarithm and its derivative in β, each as [replica, size]."""
        value, change = (
            np.stack([self.curves[L].at(beta, self.derivative + order) for L in sizes], axis=1)
            for order in (0, 1)
        )
        with np.errstate(all="ignore"):
            return np.log(value), change / value


def hypotheses(omegas: tuple[float, float], surfaces: Sequence[bool]) -> list[Floats]:
    """For each ω, and with or without a surface: the powers of 1/L in the corrections."""
    count = 1 + int(np.ceil(np.log(omegas[1] / omegas[0]) / np.log(_OMEGA_STEP)))
    return [
        np.array([omega, 2 * omega, *_ANALYTIC, *((1, 1 + omega, 3) if surface else ())])
        for omega, surface in itertools.product(np.geomspace(*omegas, count), surfaces)
    ]


def step(laws: Sequence[Law], powers: Sequence[Floats], sizes: Sequence[float], beta: float) -> Fit:
    """The fit, made linear around `beta`. The second of the `laws` is the slope of the first.

    Its parameters are β_c - `beta`, the logarithm of each amplitude, and then each exponent.
    """
    data, changes = np.stack([law.logarithms(sizes, beta) for law in laws], axis=2)
    L, own = np.array(sizes, float), np.eye(len(laws))[:, None]
    exponents = own[:, :, [law.is_power for law in laws]] * np.log(L)[:, None]
    shift = -_smoothed(changes, L)[:, :, None]
    design = np.concatenate([shift, own * np.ones((len(L), 1)), exponents], axis=2)
    natural = np.array([_OF_A_CUMULANT if law.saturates else _NATURAL for law in laws])
    corrections = [
        natural[:, None, None] * (length / L[:, None]) ** terms
        for terms, length in itertools.product(powers, LENGTHS)
    ]
    return extrapolation.fit(data, design, corrections)


def _smoothed(changes: Floats, L: Floats) -> Floats:
    """The derivatives in β as [law, size], all with one power of L.

    Their noise would look like a dependence on β that no correction can mimic.
    """
    weights, ratio = 1 / error(changes), changes[0, 0]
    line = np.polyfit(np.log(L), np.log(ratio), 1)
    unit = np.exp(np.polyval(line, np.log(L)))
    factors = np.average(changes[0] / unit, axis=1, weights=(weights * unit) ** 2)
    return np.outer(factors, unit)
