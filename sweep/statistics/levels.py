"""Discrete quantities, whose values lie on evenly spaced levels."""

import numpy as np

from sweep.statistics.binning import Floats

ROUNDING = 1e-9  # of the largest value: two that are closer count as one level
_OFF_LEVEL = 1e-3  # of the spacing; a continuous value is seldom so close to a level by chance
_MOST_SKIPPED = 8  # the closest two values may be this many levels apart, as near a ground state


def distinct(values: Floats) -> Floats:
    """The different values, ascending, with those that differ only by rounding taken as one."""
    found: Floats = np.unique(values)
    return found.compress(np.diff(found, prepend=-np.inf) > ROUNDING * np.abs(found).max())


def spacing(values: Floats) -> float:
    """The step between the levels on which all these values lie; 0 if there is none."""
    gaps = np.diff(distinct(values))
    for step in gaps.min() / np.arange(1, _MOST_SKIPPED + 1) if gaps.size else ():
        if np.abs(gaps / step - np.rint(gaps / step)).max() < _OFF_LEVEL:
            return float(gaps.sum() / np.rint(gaps / step).sum())
    return 0.0
