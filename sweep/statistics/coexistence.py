"""A first-order transition: two peaks in the distribution of the energy, and their limit L → ∞.

The valley between the peaks deepens with L, as an interface costs more (Lee and Kosterlitz, 1990).
The β at which they have equal weights tends to the transition (Borgs and Janke, 1992).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from sweep.statistics import extrapolation
from sweep.statistics.binning import Floats
from sweep.statistics.extrapolation import Fit
from sweep.statistics.reweighting import MIN_SUPPORT, Density
from sweep.statistics.scaling import SIGNIFICANT, error

_REACH = 5  # standard deviations of H, beyond which two peaks of equal weight have nothing
_SMOOTHING = 1 / 8  # of that deviation: it hides the comb of discrete levels, and keeps a valley
_STEPS = 30  # towards equal weights; two clear peaks need about five
_BALANCED = 1e-3  # the difference of the weights' logarithms that counts as none
_TILTS = 3  # towards equal heights, each of which may move the tops a little
# The natural sizes of the corrections, to ln(gap) and to β × gap.
_LOG_OF_PHASES = 2.0
_OF_THE_VALLEY, _OF_EACH_SIZE = 0.4, 0.03
_OF_A_SURFACE = 4.0  # the layers next to it are in neither phase


class Phases(NamedTuple):
    """Two phases that coexist at one size. Each field holds replicas."""

    beta: Floats  # at which their weights are equal
    gap: Floats  # between their mean total energies
    barrier: Floats  # ln(peak / valley), where the peaks are equally high


def chances(density: Density, betas: Floats) -> Floats:
    """P as [β, bin]."""
    return np.asarray(
        special.softmax(density.log_weights[0] - np.outer(betas, density.energies), 1)
    )


@np.errstate(all="ignore")
def two_phases(density: Density, betas: Floats) -> Phases | None:
    """The phases near the one of `betas` where H varies most, if there clearly are two."""
    P = chances(density, betas)
    means = P @ density.energies
    spreads = np.sqrt((P * (density.energies - means[:, None]) ** 2).sum(axis=1))
    widest = np.argmax(betas * spreads)
    near = np.abs(density.energies - means[widest]) < _REACH * spreads[widest]
    if near.sum() < 3:
        return None
    energies, log_weights = density.energies[near] - means[widest], density.log_weights[:, near]
    width = max(_SMOOTHING * spreads[widest], np.median(np.diff(energies)))

    beta, cut = np.full(len(log_weights), betas[widest]), np.zeros(len(log_weights))
    for _ in range(_STEPS):
        P = special.softmax(log_weights - np.outer(beta, energies), axis=1)
        is_warm = special.ndtr((energies - cut[:, None]) / width)
        sides = np.stack([P * (1 - is_warm), P * is_warm])
        cool, warm = sides @ energies / sides.sum(axis=2)
        excess = np.log(sides[1].sum(axis=1) / sides[0].sum(axis=1))
        beta, cut = beta + excess / (warm - cool), (cool + warm) / 2
    seen = (density.counts[near][side].sum() for side in (energies < cut[0], energies > cut[0]))
    if not (np.abs(excess) < _BALANCED).all() or min(seen) < MIN_SUPPORT:
        return None
    smooth = P @ np.exp(-0.5 * ((energies[:, None] - energies) / width) ** 2)
    barrier = _barrier(energies, np.log(smooth), cut[0])
    return Phases(beta, warm - cool, barrier) if barrier[0] > SIGNIFICANT * error(barrier) else None


def _barrier(energies: Floats, logarithms: Floats, cut: float) -> Floats:
    """How far ln P [replica, bin] sinks below the line that touches it on either side of `cut`."""
    tilted = logarithms[0]
    for _ in range(_TILTS):
        left, right = (
            np.argmax(np.where(s, tilted, -np.inf)) for s in (energies < cut, energies >= cut)
        )
        along = (energies - energies[left]) / (energies[right] - energies[left])
        tilted = tilted - along * (tilted[right] - tilted[left])
    depths = np.outer(logarithms[:, left], 1 - along) + np.outer(logarithms[:, right], along)
    depths = (depths - logarithms)[:, left : right + 1]
    return np.asarray(depths[:, np.argmax(depths[0])])


def extrapolate(
    phases: Mapping[float, Phases], sites: Mapping[float, float], surfaces: Sequence[bool]
) -> Fit:
    """The parameters are the transition's β, and the logarithm of the latent heat per site.

    With k ordered phases, equal weights lie ln k / gap from the transition. Other corrections go
    with the weight of the valley, and so vanish quickly, unless there is a surface.
    """
    L, N = np.array(list(phases), float), np.array([sites[size] for size in phases])
    beta, gap, barrier = np.array(list(phases.values())).transpose(1, 2, 0)
    valley = -np.log1p(-np.exp(-barrier[0]))  # it diverges, as the gap's error does, at no barrier
    # The valley's depth is noisy, and only roughly the right variable: each size may stray.
    of_valley = np.column_stack(
        [_OF_THE_VALLEY * valley, _OF_THE_VALLEY * valley**2 / 2, np.diag(_OF_EACH_SIZE * valley)]
    )
    of_lattice = np.column_stack([1 / L, 4 / L**2])
    of_gap = np.hstack([of_valley, of_lattice])
    of_beta = np.column_stack([np.full(len(L), _LOG_OF_PHASES), of_gap]) / gap[0, :, None]
    of_beta_at_surface, of_gap_at_surface = beta[0, -1] * of_lattice, _OF_A_SURFACE * of_lattice
    hypotheses = [
        [
            np.hstack([of_beta, has * of_beta_at_surface]),
            np.hstack([of_gap, has * of_gap_at_surface]),
        ]
        for has in surfaces
    ]
    data = np.stack([beta, np.log(gap / N)], axis=1)
    return extrapolation.fit(data, np.eye(2)[:, None] * np.ones((len(L), 1)), hypotheses)
