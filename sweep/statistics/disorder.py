"""Averages over realizations of disorder, and their errors. No realization is ever left out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sweep.statistics import error_bars
from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins
from sweep.statistics.checks import skewness
from sweep.statistics.jackknife import Derive, gradient

GROUPS = 1024  # bounds the memory; an error from so many is uncertain by only 2%
FEWEST_REALIZATIONS = 32  # with fewer, neither a skewed spread nor a drift would show
# Fewer than for a chain, which can misjudge its τ as well. Even for a lognormal spread, these keep
# deviations beyond 3σ near 1% or below.
_IN_THE_TAIL = 6
_NEARBY = 1e-3  # of a mean: the range over which a result is taken to be linear in it


def unbiased(derive: Derive, means: Floats) -> Floats:
    """Each realization's results, from its thermal `means` as [mean, ..., replica].

    A product of means from one run is biased by about τ/n, however many realizations there are.
    This jackknife over replicas (Quenouille, 1956) leaves only products between different ones.
    """
    replicas, total = means.shape[-1], means.sum(axis=-1, keepdims=True)
    of_all = derive(total[..., 0] / replicas)
    if replicas == 1:
        return of_all
    of_others = derive((total - means) / (replicas - 1)).mean(axis=-1)
    return np.asarray(of_all + (replicas - 1) * (of_all - of_others))


def rounding_of_means(means: Floats, samples: int) -> Floats:
    """A bound on the rounding of means whose samples were added one by one, and of their errors.

    Equal samples all round the same way, so it grows like their number and not like its root.
    """
    return np.asarray(np.finfo(float).eps * (samples / 4 + np.sqrt(GROUPS)) * np.abs(means))


def rounding_of_results(derive: Derive, means: Floats, samples: int) -> Floats:
    """The same for results, where it shows if one is a tiny difference of means."""
    slopes = np.abs(gradient(derive, means, _NEARBY * np.abs(means)))
    return np.where(np.isfinite(slopes), slopes, 0) @ np.nan_to_num(
        rounding_of_means(means, samples)
    )


@dataclass(frozen=True)
class Resampled:
    """Averages, and what they become when each group of realizations in turn is left out."""

    value: Floats
    left_out: Floats  # [..., group]

    def map(self, function: Callable[[Floats], Floats]) -> "Resampled":
        """A function of the averages, which must leave a last axis alone."""
        return Resampled(function(self.value[..., None])[..., 0], function(self.left_out))

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.left_out - other.left_out)

    def beyond(self, rounding: Floats) -> "Resampled":
        """With exact zeros in place of the differences that are nothing but `rounding`."""
        lost = np.maximum(np.abs(self.value), self.plain_error) <= rounding
        return self.map(lambda x: np.where(lost[..., None], 0, x))

    @property
    def freedom(self) -> int:
        return int(self.left_out.shape[-1]) - 1

    @property
    def plain_error(self) -> Floats:
        """The jackknife's error."""
        return np.asarray(np.sqrt(self.freedom * self.left_out.var(axis=-1)))

    def error(self) -> tuple[Floats, Floats]:
        """The error, widened for few groups and for a skewed spread; and the tail's share."""
        groups = self.freedom + 1
        pulls = Bins(self.left_out.reshape(-1, 1, groups), np.array([groups]))
        share = error_bars.tail_share(pulls, _IN_THE_TAIL)
        widening = error_bars.widening(self.freedom, skewness(pulls))
        widening = np.sqrt(widening) * error_bars.tail_widening(share, groups)
        shape = self.value.shape
        return self.plain_error * widening.reshape(shape), share.reshape(shape)


class Groups:
    """Sums over realizations, of which number k belongs to group k mod `GROUPS`.

    So a group holds the same realizations at every β, and leaving it out keeps their correlation.
    """

    def __init__(self) -> None:
        self.count = 0
        self._sums = np.empty(0)

    def add(self, values: Floats) -> None:
        """Take the next realizations, as [..., realization]."""
        if not self.count:
            self._sums = np.zeros((*values.shape[:-1], GROUPS))
        while values.shape[-1]:
            at = self.count % GROUPS
            fitting, values = np.split(values, [GROUPS - at], axis=-1)
            self._sums[..., at : at + fitting.shape[-1]] += fitting
            self.count += fitting.shape[-1]

    def resampled(self, groups: int = GROUPS) -> Resampled:
        """The averages, over at most so many groups: a divisor of `GROUPS`."""
        sums = self._sums.reshape(*self._sums.shape[:-1], -1, groups).sum(axis=-2)
        sizes = np.bincount(np.arange(self.count) % groups)
        total = sums.sum(axis=-1, keepdims=True)
        left_out = (total - sums[..., : len(sizes)]) / (self.count - sizes)
        return Resampled(total[..., 0] / self.count, left_out)
