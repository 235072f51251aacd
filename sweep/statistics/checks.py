"""Tests that the chains of a point sample one distribution, and have seen enough of it."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtr

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins

# The chance that a test fails at a sound point, were bin means exactly normal.
FALSE_ALARMS = 2e-5


def _sigmas(difference: Floats, variance: Floats, freedom: Floats | float) -> Floats:
    """Student's t, as the normal deviate that is as unlikely."""
    with np.errstate(all="ignore"):
        t = np.where(difference == 0, 0, np.abs(difference) / np.sqrt(variance))
    return np.asarray(-ndtri(stdtr(freedom, -t)))


def _significant(sigmas: Floats) -> bool:
    return bool(sigmas.max() > -ndtri(FALSE_ALARMS / 2 / sigmas.size))


def compare_starts(groups: Sequence[Bins]) -> tuple[bool, float]:
    """Welch's test between starts: whether they differ, and by how many σ at most."""
    summaries = []
    # Mean and error come from the same bins, or an event among the samples left over has no error.
    for bins in (group.about(64) for group in groups):
        level = bins.level()
        summaries.append((bins.mean(), level.improved / (bins.count * bins.size), level.freedom))
    sigmas = []
    for (a, var_a, free_a), (b, var_b, free_b) in itertools.combinations(summaries, 2):
        with np.errstate(all="ignore"):
            share = np.nan_to_num(var_a / (var_a + var_b), nan=0.5)
        freedom = 1 / (share**2 / free_a + (1 - share) ** 2 / free_b)
        sigmas.append(_sigmas(a - b, var_a + var_b, freedom))
    return _significant(np.array(sigmas)), float(np.max(sigmas))


def stuck_chain(bins: Bins, variance: Floats) -> int | None:
    """The chain that lies furthest from the others, if its own fluctuations cannot explain that.

    Unless it lies far beyond any fluctuation, only observables that decorrelate within each chain
    count: for the rest, the run is just short.
    """
    chains = len(bins.lengths)
    bins = bins.about(max(16 * chains, 128))
    n = bins.lengths
    if chains < 2 or n.min() < 4:
        return None
    means = bins.values.sum(axis=2) / n
    d = bins.with_values(bins.values - means[:, :, None]).values
    squares = (d * d).sum(axis=2)
    apart = (means - np.median(means, axis=1, keepdims=True)) ** 2
    reach = np.maximum(squares / n, np.median(squares / n, axis=1, keepdims=True))
    if (beyond := apart > 100 * reach + 1e-9 * variance[:, None])[variance > 0].any():
        return int(apart[(beyond.any(axis=1) & (variance > 0)).argmax()].argmax())

    own = np.maximum(squares + 2 * (d[:, :, 1:] * d[:, :, :-1]).sum(axis=2), squares) / (n - 3)
    typical = (own @ n / n.sum())[:, None]
    others = ((means @ n)[:, None] - means * n) / (n.sum() - n)
    spread = np.maximum(own, typical) / n + typical / (n.sum() - n)
    sigmas = _sigmas(means - others, spread, (n.sum() - chains) / 3)
    within = np.maximum(variance - (means - bins.mean()[:, None]) ** 2 @ n / n.sum(), 0)
    neighbours_alike = own @ n / n.sum() > 2 * (squares.sum(axis=1) / (n - 1).sum())
    sigmas[neighbours_alike | (variance == 0) | (typical[:, 0] > within + 1e-9 * variance)] = 0
    return int(sigmas.max(axis=0).argmax()) if _significant(sigmas) else None


def skewness(bins: Bins) -> Floats:
    """The skewness of each quantity's mean. It is 1/√k if k rare events carry the variance."""
    d = bins.centred().values
    with np.errstate(all="ignore"):
        d = d / np.sqrt(np.einsum("qcb,qcb->q", d, d))[:, None, None]
    return np.asarray(np.abs(np.nan_to_num(np.einsum("qcb,qcb,qcb->q", d, d, d))))
