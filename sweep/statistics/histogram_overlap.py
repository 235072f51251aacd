"""Testing reweighting against direct sampling, where the energies of two runs overlap.

Each run is reweighted towards the other by a Fermi function (Bennett, J. Comput. Phys. 22, 245,
1976). If both sample exp(-β H), the two then have one distribution, and all their means must agree.
The weights are bounded, so the errors can be trusted. Energies that only one run visits are left
out, so a phase that the other never saw raises no alarm.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sweep.statistics.binning import Floats
from sweep.statistics.histograms import Histogram
from sweep.statistics.jackknife import replica_error
from sweep.statistics.reweighting import MIN_SUPPORT

_TAIL = 0.01  # of a run's samples at either end, which may come from a single excursion
_RAMP = 0.25  # in spreads of H: a sharp edge would cut the two runs' bins differently
_BINNING = 0.002  # in standard deviations: more than the bias from the width of a bin
_ROUNDING = 1e-9  # of a mean


@dataclass(frozen=True)
class Comparison:
    """How far two runs differ after reweighting, in standard errors."""

    betas: tuple[float, float]
    energy: float
    observables: Floats
    power: float  # what `energy` would be if the runs had in truth been made at one β


@dataclass(frozen=True)
class _Side:
    means: Floats  # [H, then each observable]
    variances: Floats  # of one independent sample
    samples: float  # independent ones
    energy_variance: float


def compare(a: Histogram, b: Histogram) -> Comparison | None:
    """None if the runs have too few energies in common to say anything."""
    ranges = np.array([_central(run) for run in (a, b)])
    low, high = ranges[:, 0].max(), ranges[:, 1].min()
    if low > high:
        return None
    ramp, sides = _RAMP * min(a.spread, b.spread) or 1.0, []
    for run, other in (a, b), (b, a):
        outside = np.maximum(low - run.energies, run.energies - high)
        fermi = expit((run.beta - other.beta) * (run.energies - (a.mean + b.mean) / 2))
        if (side := _side(run, fermi * np.clip(1 - outside / ramp, 0, 1))) is None:
            return None
        sides.append(side)
    one, two = sides
    # A short run that saw no rare event has too small a variance, so both take the larger.
    variances = np.maximum(one.variances, two.variances)
    errors = np.sqrt(variances * (1 / one.samples + 1 / two.samples + _BINNING**2))
    errors += _ROUNDING * np.abs(one.means) + np.finfo(float).tiny
    sigmas = np.abs(one.means - two.means) / errors
    power = abs(a.beta - b.beta) * one.energy_variance / errors[0]
    return Comparison((a.beta, b.beta), float(sigmas[0]), sigmas[1:], float(power))


def comparisons(runs: Sequence[Histogram]) -> Iterator[Comparison]:
    """Each run against the next one, and against the first that is a spread of H away."""
    ordered = sorted(runs, key=lambda run: run.beta)
    means = np.array([run.mean for run in ordered])
    for k, run in enumerate(ordered[:-1]):
        apart = k + 1 + np.flatnonzero(np.abs(means[k + 1 :] - means[k]) > run.spread)
        for partner in sorted({k + 1, apart[0] if len(apart) else len(ordered) - 1}):
            if found := compare(run, ordered[partner]):
                yield found


def _central(run: Histogram) -> Floats:
    shares = np.cumsum(run.counts) / run.counts.sum()
    return run.energies[np.searchsorted(shares, [_TAIL, 1 - _TAIL])]


def _side(run: Histogram, weights: Floats) -> _Side | None:
    counts = run.counts * weights
    if counts.sum() ** 2 <= MIN_SUPPORT * (counts @ weights):
        return None
    blocks = np.column_stack([run.sums[:, 0] @ (weights * run.energies), run.sums[:, 1:] @ weights])
    norms = (run.sums[:, 0] @ weights)[:, None]
    means = blocks.sum(axis=0) / norms.sum()
    with np.errstate(all="ignore"):  # if one block has all the weight, NaN raises no alarm
        errors = replica_error((blocks.sum(axis=0) - blocks) / (norms.sum() - norms) - means)
    samples = counts.sum() ** 2 / (counts @ weights)
    spread = np.average((run.energies - means[0]) ** 2, weights=counts)
    return _Side(means, errors**2 * samples, float(samples), float(spread))
