"""Errors that cover the truth as often as a normal deviate's would, also under heavy tails."""

import numpy as np

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins
from sweep.statistics.checks import skewness

# The tail term. Its form and numbers are a fit to runs of the built-in models: the least widening
# that keeps deviations beyond 3σ rare. benchmarks/calibration.py tests them on other seeds.
TAUS_PER_EXCURSION = 4  # a large excursion lasts longer than τ; a bin this long holds it whole
_LARGEST = 16  # excursions in the tail: fewer are noisy, and more reach into the bulk
_DOUBLING_SHARE = 0.57  # a tail with this share of the variance doubles it
_MANY = 1000  # excursions; among more, a light tail's share is so small that less gives one away
_DECLINE = 0.2  # the power by which the doubling share then falls; a light tail's falls by nearly 1
_STEEPNESS = 8  # so that a normal tail, whose share is 0.2 in a run of 2,000τ, adds nothing
_FEWEST = 100  # excursions, as in the shortest run that is ok
_MOST_ADDED = 20  # variances; a run whose tail would add more has met the large events already


def standard_error(pulls: Bins, samples: float) -> Floats:
    """The error of each quantity, from its jackknife `pulls` in bins that are several τ long."""
    pulls = pulls.centred()
    level = pulls.level()
    return np.asarray(np.sqrt(widening(level.freedom, skewness(pulls)) * level.improved / samples))


def widening(freedom: float, skew: Floats) -> Floats:
    """The factor for an error's square that gives a deviation, in errors, the variance 1.

    An error is uncertain itself, and falls short together with a mean of skewness `skew`.
    """
    return 1 + 2 / np.float64(freedom) + 7 / 4 * skew**2


def tail_share(excursions: Bins, largest: int = _LARGEST) -> Floats:
    """The share of each quantity's variance that its largest excursions to one side carry.

    It falls to 0 as a run grows, and does so slowly if the tail is heavy.
    """
    d = np.sort(excursions.centred().values.reshape(len(excursions.values), -1), axis=1)
    low, high = np.minimum(d[:, :largest], 0), np.maximum(d[:, -largest:], 0)
    tail, whole = np.maximum(np.vecdot(low, low), np.vecdot(high, high)), np.vecdot(d, d)
    return np.asarray(tail / np.where(whole > 0, whole, 1))


def inherited_share(excursions: Bins, slopes: Floats) -> Floats:
    """The tail share that each result takes over from the observables that it reads.

    In a ratio such as Binder's, the terms nearly cancel in an excursion of moderate size. So in a
    short run that met no large one, the result's own series shows no tail. What it inherits can at
    most double its variance, and fades as the run grows.
    """
    most = _DOUBLING_SHARE * min(_FEWEST / max(excursions.count, 1), 1) ** _DECLINE
    return np.asarray(np.where(slopes != 0, tail_share(excursions), 0).max(axis=1).clip(max=most))


def tail_widening(share: Floats, excursions: int) -> Floats:
    """The factor by which an error must grow to allow for the events that the run has not met.

    A run that misses the rare large events has too small a mean and too small an error. What
    gives it away is that the largest events that it did meet carry much of its variance.
    """
    doubling = _DOUBLING_SHARE * min(_MANY / max(excursions, 1), 1) ** _DECLINE
    added = (share / doubling) ** _STEEPNESS
    return np.asarray(np.sqrt(1 + added / (1 + added / _MOST_ADDED)))
