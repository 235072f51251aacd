"""Tests that the chains of a point sample one distribution, and have seen enough of it."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtr

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import BINS_PER_FREEDOM, Bins

# The chance that a test fails at a sound point, were bin means exactly normal.
FALSE_ALARMS = 2e-5

_BINS_PER_START = 64  # long enough to hold slow modes, and enough for Student's t to be sharp
_BINS_PER_CHAIN, _BINS_IN_ALL = 16, 128  # the same, to compare single chains
_LOST_FREEDOM = 3  # bins that a chain's own mean and its two neighbour terms use up
_FAR_BEYOND = 10  # standard deviations of a bin: no fluctuation carries a chain's mean so far
_PHASES_APART = 4  # standard deviations of a sample, at which two peaks have a deep valley
_ROUNDING = 1e-9  # of a variance; a difference below it is an accident of floating point
_ALIKE = 2  # improved over plain estimate, where neighbouring bins are correlated by a half


def normal_deviate(difference: Floats, variance: Floats, freedom: Floats | float) -> Floats:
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
    for bins in (group.about(_BINS_PER_START) for group in groups):
        level = bins.level()
        summaries.append((bins.mean(), level.improved / (bins.count * bins.size), level.freedom))
    sigmas = []
    for (a, var_a, free_a), (b, var_b, free_b) in itertools.combinations(summaries, 2):
        with np.errstate(all="ignore"):
            share = np.where(var_a + var_b > 0, var_a / (var_a + var_b), 0.5)
        freedom = 1 / (share**2 / free_a + (1 - share) ** 2 / free_b)
        sigmas.append(normal_deviate(a - b, var_a + var_b, freedom))
    return _significant(np.array(sigmas)), float(np.max(sigmas))


def stuck_chain(bins: Bins, variance: Floats) -> int | None:
    """The chain that lies furthest from the others, if its own fluctuations cannot explain that.

    Unless it lies far beyond any fluctuation, only observables that decorrelate within each chain
    count: for the rest, the run is just short.
    """
    chains = len(bins.lengths)
    bins = bins.about(max(_BINS_PER_CHAIN * chains, _BINS_IN_ALL))
    n, total = bins.lengths, bins.count
    if chains < 2 or n.min() <= _LOST_FREEDOM:
        return None
    means = bins.values.sum(axis=2) / n
    d = bins.with_values(bins.values - means[:, :, None]).values
    squares = np.einsum("qcb,qcb->qc", d, d)

    apart = (means - _median(means)) ** 2
    reach = np.maximum(squares / n, _median(squares / n))
    far = (apart > _FAR_BEYOND**2 * reach + _ROUNDING * variance[:, None]).any(axis=1)
    if (far := far & (variance > 0)).any():
        return int(apart[far.argmax()].argmax())

    neighbours = np.einsum("qcb,qcb->qc", d[:, :, 1:], d[:, :, :-1])
    own = (squares + 2 * np.maximum(neighbours, 0)) / (n - _LOST_FREEDOM)
    typical, sums = own @ n / total, means @ n
    others = (sums[:, None] - means * n) / (total - n)
    spread = np.maximum(own, typical[:, None]) / n + typical[:, None] / (total - n)
    within = np.maximum(variance - (means - sums[:, None] / total) ** 2 @ n / total, 0)
    slow = (typical > _ALIKE * squares.sum(axis=1) / (total - chains)) | (
        typical > within + _ROUNDING * variance
    )
    sigmas = normal_deviate(means - others, spread, (total - chains) / BINS_PER_FREEDOM)
    sigmas[slow | (variance == 0)] = 0
    return int(sigmas.max(axis=0).argmax()) if _significant(sigmas) else None


def are_in_two_phases(bins: Bins, variance: Floats) -> bool:
    """Whether the chains fall into groups whose first observable, the energy, never meets."""
    means = bins.values[0].sum(axis=1) / bins.lengths
    gap = np.diff(np.sort(means)).max(initial=0)
    within = variance[0] - np.cov(means, aweights=bins.lengths, ddof=0)
    return bool(gap**2 > _PHASES_APART**2 * within)


def _median(values: Floats) -> Floats:
    """Of each row, as a column. It takes a tenth of the time of `np.median`."""
    ordered, last = np.sort(values, axis=1), values.shape[1] - 1
    return (ordered[:, last // 2, None] + ordered[:, (last + 1) // 2, None]) / 2


def skewness(bins: Bins) -> Floats:
    """The skewness of each quantity's mean. It is 1/√k if k rare events carry the variance."""
    d = bins.centred().values
    norm = np.sqrt(np.einsum("qcb,qcb->q", d, d))
    d = d / np.where(norm > 0, norm, 1)[:, None, None]
    return np.asarray(np.abs(np.einsum("qcb,qcb->q", d * d, d)))
