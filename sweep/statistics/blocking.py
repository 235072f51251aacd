"""Blocking: errors and τ_int from the means of ever longer bins.

With bins of B samples, whose means have the autocovariance C, the plain estimate of n · error² is
B C(0). The improved estimate, B [C(0) + 2 C(1)], converges much sooner. The bins of all chains are
pooled about their grand mean, because subtracting each chain's own mean would hide slow modes.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.statistics.binning import Floats

UNCORRELATED = 0.5  # the τ_int of independent samples
BINS_PER_FREEDOM = 3  # the improved estimate has one degree of freedom for so many bins

_FEWEST_BINS = 24  # in a level; the improved estimate from fewer is uncertain by over a half
_PLATEAU_TAUS = 3  # in bins this long, the improved estimate of an exponential decay is 2% short
_CONTRADICTION = 3  # standard errors by which a deeper level must differ to end a plateau, ...
_BINS_TO_CONTRADICT = 90  # ... if it has enough bins for that error to be near normal
_BINS_TO_READ_ON = 256  # with so many, the next level's smaller bias is worth its 15% of noise

_ADDED_IN_TURN = 4  # numpy adds so few strided arrays faster than it sums along so short an axis


class Level(NamedTuple):
    """Estimates of n · error², one for each quantity, from bins of one size."""

    size: int
    bins: int
    plain: Floats
    improved: Floats
    freedom: float  # the degrees of freedom of the improved estimate


@dataclass(frozen=True)
class Bins:
    """The bin means of several chains, as [quantity, chain, bin]. Shorter chains are padded."""

    values: Floats
    lengths: NDArray[np.int64]
    size: int = 1
    is_centred: bool = False  # whether the values are deviations from the grand mean

    @classmethod
    def of(cls, chains: Sequence[Floats], size: int = 1) -> "Bins":
        """Stack arrays [quantity, bin]."""
        lengths = np.array([chain.shape[1] for chain in chains])
        values = np.zeros((len(chains[0]), len(chains), lengths.max()))
        for k, chain in enumerate(chains):
            values[:, k, : lengths[k]] = chain
        return cls(values, lengths, size)

    @property
    def count(self) -> int:
        return sum(self.lengths.tolist())

    @property
    def present(self) -> NDArray[np.bool_]:
        """Where the values are not padding, as [chain, bin]."""
        return np.arange(self.values.shape[2]) < self.lengths[:, None]

    def with_values(self, values: Floats) -> "Bins":
        """The same bins of other quantities, with the padding set to zero."""
        ragged = min(self.lengths.tolist()) < values.shape[2]
        return Bins(
            np.where(self.present, values, 0) if ragged else values, self.lengths, self.size
        )

    def rows(self, chosen: slice) -> "Bins":
        """Some of the quantities."""
        return Bins(self.values[chosen], self.lengths, self.size, self.is_centred)

    def combined(self, weights: Floats) -> "Bins":
        """Linear combinations of the quantities, with `weights` [combination, quantity]."""
        flat = weights @ self.values.reshape(len(self.values), -1)
        values = flat.reshape(len(weights), *self.values.shape[1:])
        return Bins(values, self.lengths, self.size, self.is_centred)

    def after(self, first: int) -> "Bins":
        """Without each chain's first bins."""
        return Bins(self.values[:, :, first:], np.maximum(self.lengths - first, 0), self.size)

    def chains(self, chosen: Any) -> "Bins":
        return Bins(self.values[:, chosen], self.lengths[chosen], self.size)

    def coarser(self, factor: int) -> "Bins":
        """Bins `factor` times as long. What is left over at the end of a chain is dropped."""
        if factor == 1:
            return self
        quantities, chains, length = self.values.shape
        whole = self.values[:, :, : length - length % factor]
        if factor <= _ADDED_IN_TURN:
            sums = functools.reduce(np.add, (whole[:, :, k::factor] for k in range(factor)))
        else:
            sums = np.einsum(
                "qcbk->qcb", whole.reshape(quantities, chains, length // factor, factor)
            )
        sums /= factor
        return Bins(sums, self.lengths // factor, self.size * factor).with_values(sums)

    def spanning(self, samples: float, longest: int) -> "Bins":
        """Bins of about so many `samples`, but of no more than `longest`."""
        return self.coarser(max(round(min(samples, longest) / self.size), 1))

    def about(self, wanted: float, shortest: float = 0) -> "Bins":
        """About `wanted` bins in all, of at least `shortest` samples, that waste few samples."""
        longest = int(self.lengths.max())
        per_chain = min(
            round(wanted * longest / self.count), longest * self.size // max(shortest, 1)
        )
        return self.coarser(max(longest // max(int(per_chain), 1), 1))

    def sum(self) -> Floats:
        return np.asarray(np.einsum("qcb->q", self.values))

    def mean(self) -> Floats:
        return self.sum() / self.count

    def centred(self) -> "Bins":
        """The deviations from the grand mean."""
        if self.is_centred:
            return self
        deviations = self.with_values(self.values - self.mean()[:, None, None]).values
        return Bins(deviations, self.lengths, self.size, is_centred=True)

    def level(self) -> Level:
        """Both estimates from these bins; the plain one stands in if the other is not positive."""
        return self.centred()._level()

    def levels(self) -> list[Level]:
        """The estimates for bins of 1, 2, 4, ... times this size, while enough bins remain."""
        bins = self.centred()
        found = [bins._level()]
        while sum(length // 2 for length in bins.lengths.tolist()) >= _FEWEST_BINS:
            bins = bins.coarser(2)
            found.append(bins._level())
        return found

    def _level(self) -> Level:
        """`level`, of values that are deviations already."""
        d, n = self.values, self.count
        pairs = n - int(np.count_nonzero(self.lengths))
        squares = np.einsum("qcb,qcb->q", d, d)
        both = squares + 2 * np.einsum("qcb,qcb->q", d[:, :, 1:], d[:, :, :-1])
        plain = squares * (self.size / max(n - 1, 1))
        effective = n - 1 - 2 * pairs / max(n, 1)
        improved = (
            np.where(both > 0, both * (self.size / effective), plain) if effective > 0 else plain
        )
        return Level(self.size, n, plain, improved, max(n * (n - 1) / max(n + 2 * pairs, 1), 1))


def tau_int(levels: Sequence[Level], variance: Floats) -> tuple[Floats, Floats]:
    """τ_int of each quantity, in samples, and its error.

    The plateau begins at the first level whose bins are 3τ long, and that no deeper level
    contradicts. The value is read one level further on, if that level still has many bins.
    """
    sizes = np.array([level.size for level in levels])[:, None]
    noise = np.sqrt(2 / np.array([level.freedom for level in levels]))
    with np.errstate(all="ignore"):
        tau = np.array([level.improved for level in levels]) / (2 * variance)
        apart = np.abs(tau[None, :] / tau[:, None] - 1) / noise[None, :, None]
    index, bins = np.arange(len(levels)), np.array([level.bins for level in levels])
    deeper = (index > index[:, None]) & (bins >= _BINS_TO_CONTRADICT)
    contradicted = (deeper[:, :, None] & (apart > _CONTRADICTION)).any(axis=1)
    plateau = (sizes >= _PLATEAU_TAUS * tau) & ~contradicted
    plateau[-1] = True
    first = plateau.argmax(axis=0)
    chosen = np.maximum(first, np.minimum(first + 1, (bins >= _BINS_TO_READ_ON).sum() - 1))
    value = tau[chosen, np.arange(tau.shape[1])]
    return value, value * noise[chosen]


def table(levels: Sequence[Level]) -> Floats:
    """The estimates as [quantity, plain or improved, log₂ of the bin size]; NaN where missing."""
    out = np.full((len(levels[0].plain), 2, levels[-1].size.bit_length()), np.nan)
    for level in levels:
        out[:, 0, level.size.bit_length() - 1] = level.plain
        out[:, 1, level.size.bit_length() - 1] = level.improved
    return out


def autocorrelation(bins: Bins) -> Floats:
    """ρ as [quantity, lag in bins], about the grand mean, for up to half the longest chain."""
    d = bins.centred().values
    padded, lags = 2 ** (2 * d.shape[2]).bit_length(), np.arange(d.shape[2] // 2 + 1)
    sums = np.fft.irfft((np.abs(np.fft.rfft(d, padded)) ** 2).sum(axis=1))[:, : len(lags)]
    covariance = sums / sum(np.maximum(length - lags, 0) for length in bins.lengths)
    with np.errstate(all="ignore"):
        return np.asarray(covariance / covariance[:, :1])
