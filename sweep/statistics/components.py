"""Which components of an array have no error that can be trusted, though the scalars have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtr

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins
from sweep.statistics.checks import skewness

Mask = NDArray[np.bool_]

_NEIGHBOURS = 0.25  # the correlation of neighbouring bins that a sound component may have
_FALSE_ALARMS = 1e-3  # at most, the chance that a sound array is taken to have a slow component
_SUSPECT = 0.01  # once it has one, every component that is this unlikely counts as slow too
_FEWEST_EVENTS = 5  # `standard_error` widens enough for so many
_BY_CHANCE = 5 * np.sqrt(6)  # over the number of bins: 5σ of the skewness of a mean of normal bins


class Doubts(NamedTuple):
    """For each component, what its bins show."""

    chance: Floats  # that a sound one has chains so far apart, or bins so like their neighbours
    least_error: Floats  # that of the chains' own means, where those are suspiciously far apart
    rare: Mask  # whether a few events carry its variance

    @property
    def slow(self) -> Mask:
        """The components that the chains disagree on, or that drift for a good part of a chain."""
        shown = (self.chance < _FALSE_ALARMS / self.chance.size).any()
        return np.asarray(shown & (self.chance < _SUSPECT))


@np.errstate(all="ignore")
def doubts(pulls: Bins) -> Doubts:
    """Judge each component by its jackknife `pulls`. A chance is NaN if bins are too few."""
    pulls = pulls.centred()
    d, bins, chains = pulls.values, pulls.count, len(pulls.lengths)
    means = d.sum(axis=2) / pulls.lengths
    between = means**2 @ pulls.lengths / (chains - 1)
    within = (pulls.with_values(d - means[:, :, None]).values ** 2).sum(axis=(1, 2))
    ratio = between / (within / (bins - chains)) / (1 + 2 * _NEIGHBOURS)
    apart = fdtrc(chains - 1, bins - chains, ratio)  # Fisher's analysis of variance

    earlier, later = d[:, :, :-1] * pulls.present[:, 1:], d[:, :, 1:]
    # Fisher's z = artanh ρ of the neighbours, which is normal with the variance 1 / (pairs - 3).
    sums, differences = (((later + sign * earlier) ** 2).sum(axis=(1, 2)) for sign in (1, -1))
    z = np.log(sums / differences) / 2
    alike = ndtr((np.arctanh(_NEIGHBOURS) - z) * np.sqrt(bins - chains - 3))
    return Doubts(
        chance=np.fmin(apart, alike),
        least_error=np.where(apart < _SUSPECT, np.sqrt(between / bins), 0),
        rare=skewness(pulls) > max(_FEWEST_EVENTS**-0.5, _BY_CHANCE / bins),
    )
