"""Tests that an average over realizations is in equilibrium. Each takes a whole ladder at once.

Realizations differ far more than a run drifts. So every test is of a difference within each
realization, in which that spread cancels. Arrays are [quantity, rung].
"""

import numpy as np
from scipy.special import ndtri

from sweep.statistics.binning import Floats
from sweep.statistics.checks import normal_deviate
from sweep.statistics.disorder import Resampled

# The chance that one test fails a sound ladder. The checks of a single point are rarer by far, but
# these must find a bias of a few errors, and a false alarm only costs a longer run.
_FALSE_ALARMS = 2e-3

# A difference that is real may still be harmless. These many of the result's errors are allowed.
# benchmarks/glass_calibration.py is the evidence for them.
QUARTER_DRIFT = 0.5  # between the last half of a run and the quarter before it
EIGHTH_DRIFT = 1.5  # and the eighth before that
MISMATCH = 0.5  # between the starts, or between the sides of an identity

_MOST_MEMORY = 0.25  # a correlation; that of a run of 6τ
_MEMORY_BIAS = 0.25  # in errors, as estimated; the overlap's true bias is then about twice that


def sigmas(difference: Resampled) -> Floats:
    """How significant a difference is, as a normal deviate; 0 where it is not a number."""
    found = normal_deviate(difference.value, difference.plain_error**2, difference.freedom)
    return np.where(np.isnan(found), 0, found)


def stands_out(difference: Resampled, allowed: Floats | float) -> bool:
    """Whether a difference is both significant and beyond what is `allowed`.

    A bias has one sign on neighbouring rungs, so it may show only in the mean of the colder half.
    """
    unit = np.where(difference.plain_error > 0, difference.plain_error, np.inf)
    colder = slice(unit.shape[1] // 2, None)
    pooled = difference.map(lambda d: (d / unit[..., None])[:, colder].mean(axis=1))
    return _any_beyond(difference, allowed) or _any_beyond(
        pooled, (allowed / unit)[:, colder].mean(axis=1)
    )


def _any_beyond(difference: Resampled, allowed: Floats | float) -> bool:
    limit = -ndtri(_FALSE_ALARMS / 4 / max(difference.value.size, 1))  # two signs, and two looks
    return bool(((sigmas(difference) > limit) & (np.abs(difference.value) > allowed)).any())


def memory_products(late: Floats, early: Floats) -> Floats:
    """What `remembers` needs of each realization, from its means [..., replica] in two windows."""
    a, b = (means - means.mean(axis=-1, keepdims=True) for means in (late, early))
    return np.array([np.vecdot(a, b), np.vecdot(a, a), np.vecdot(b, b)])


def remembers(products: Floats, errors: Floats, realizations: int) -> bool:
    """Whether replicas stay in valleys of their own, as in a run so cold that nothing drifts.

    What sets a replica apart from its fellows is then the same in two windows of time. `products`
    are the averages of `memory_products`, and `errors` those of the observables' means.

    The correlation need not be significant. With a few dozen realizations, one or two that are
    stuck make all of it, and a longer run clears a false alarm.
    """
    both, late, early = products
    # Lasting differences with a share s of the variance bias the average by about s√n errors.
    bias = both / (errors**2 * np.sqrt(realizations))
    shows = both / np.sqrt(late * early) > _MOST_MEMORY
    return bool((shows & (bias > _MEMORY_BIAS))[:, -1].any())  # the coldest rung is the slowest
