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


def memory_products(*windows: Floats) -> Floats:
    """What `remembers` needs of each realization, from its means [..., replica] in three windows.

    It is [window, window, ...], for what sets each replica apart from its fellows.
    """
    apart = np.array([means - means.mean(axis=-1, keepdims=True) for means in windows])
    return np.asarray(np.vecdot(apart[:, None], apart[None, :]))


def remembers(products: Floats, errors: Floats, realizations: int) -> bool:
    """Whether replicas stay in valleys of their own, as in a run so cold that nothing drifts.

    What sets a replica apart is then the same from one window of time to the next. `products` are
    the averages of `memory_products`, the latest window first, and `errors` those of the means.

    No significance is asked for: among a few dozen realizations, one or two that are stuck make the
    whole correlation. It must show twice instead, which chance seldom brings about.
    """
    late, earlier = (
        products[k, k + 1] / np.sqrt(products[k, k] * products[k + 1, k + 1]) for k in (0, 1)
    )
    # Lasting differences with a share s of the variance bias the average by about s√n errors.
    bias = products[0, 1] / (errors**2 * np.sqrt(realizations))
    shows = (np.minimum(late, earlier) > _MOST_MEMORY) & (bias > _MEMORY_BIAS)
    return bool(shows[:, -1].any())  # the coldest rung is the slowest
