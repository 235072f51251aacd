"""Errors of functions of means."""

from collections.abc import Callable

import numpy as np

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins

#: From the means [observable, ...] to the results [result, ...].
Derive = Callable[[Floats], Floats]

_STEP = 1e-3  # of an observable's spread: too small for curvature to show, too large for rounding
_BLIND_STEP = 1e-6  # of its size, if it has no spread


def jackknife(bins: Bins, derive: Derive, centre: Floats) -> Bins:
    """Each bin's pull on the results, found by leaving it out. Block these like bin means.

    `centre` holds the observables' means.
    """
    n = bins.count
    left_out = centre[:, None, None] - bins.centred().values / max(n - 1, 1)
    with np.errstate(all="ignore"):
        return bins.with_values((n - 1) * (derive(centre[:, None, None]) - derive(left_out)))


def replica_error(replicas: Floats) -> Floats:
    """The error from leave-one-out values [consecutive bin, ...], by the improved estimate."""
    n = len(replicas)
    pulls = (n - 1) * replicas.reshape(n, 1, -1).T
    with np.errstate(all="ignore"):
        variance = Bins(pulls, np.array([n])).level().improved / n
    return np.asarray(np.sqrt(variance).reshape(replicas.shape[1:]))


def gradient(derive: Derive, centre: Floats, spread: Floats) -> Floats:
    """∂ result / ∂ mean, as [result, observable], by steps that are small beside `spread`."""
    steps = np.where(spread > 0, _STEP * spread, _BLIND_STEP * (np.abs(centre) + 1))
    up, down = centre[:, None] + np.diag(steps), centre[:, None] - np.diag(steps)
    with np.errstate(all="ignore"):
        return np.asarray((derive(up) - derive(down)) / np.diag(up - down))
