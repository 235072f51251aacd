"""Blocking: errors and τ_int from the means of ever longer bins.

With bins of B samples, whose means have the autocovariance C, the plain estimate of n · error² is
B C(0). The improved estimate, B [C(0) + 2 C(1)], converges much sooner. The bins of all chains are
pooled about their grand mean, because subtracting each chain's own mean would hide slow modes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.statistics.binning import Floats, halve

_FEWEST_BINS = 24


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
        return int(self.lengths.sum())

    @property
    def present(self) -> NDArray[np.bool_]:
        """Where the values are not padding, as [chain, bin]."""
        return np.arange(self.values.shape[2]) < self.lengths[:, None]

    def with_values(self, values: Floats) -> "Bins":
        """The same bins of other quantities, with the padding set to zero."""
        ragged = self.lengths.min() < values.shape[2]
        return Bins(
            np.where(self.present, values, 0) if ragged else values, self.lengths, self.size
        )

    def after(self, first: int) -> "Bins":
        """Without each chain's first bins."""
        return Bins(self.values[:, :, first:], np.maximum(self.lengths - first, 0), self.size)

    def chains(self, chosen: Any) -> "Bins":
        return Bins(self.values[:, chosen], self.lengths[chosen], self.size)

    def coarser(self, factor: int) -> "Bins":
        """Bins `factor` times as long. What is left over at the end of a chain is dropped."""
        quantities, chains, length = self.values.shape
        whole = self.values[:, :, : length - length % factor]
        shape = quantities, chains, length // factor, factor
        means = halve(whole, factor) if factor <= 2 else whole.reshape(shape).sum(axis=3) / factor
        return Bins(means, self.lengths // factor, self.size * factor).with_values(means)

    def about(self, wanted: float, shortest: float = 0) -> "Bins":
        """About `wanted` bins in all, of at least `shortest` samples, that waste few samples."""
        longest = int(self.lengths.max())
        per_chain = min(
            round(wanted * longest / self.count), longest * self.size // max(shortest, 1)
        )
        return self.coarser(max(longest // max(int(per_chain), 1), 1))

    def mean(self) -> Floats:
        return np.asarray(self.values.sum(axis=(1, 2)) / self.count)

    def centred(self) -> "Bins":
        """The deviations from the grand mean."""
        return self.with_values(self.values - self.mean()[:, None, None])

    def level(self) -> Level:
        """Both estimates from these bins; the plain one stands in if the other is not positive."""
        d, n = self.centred().values, self.count
        pairs = n - np.count_nonzero(self.lengths)
        squares = np.einsum("qcb,qcb->q", d, d)
        both = squares + 2 * np.einsum("qcb,qcb->q", d[:, :, 1:], d[:, :, :-1])
        plain = self.size * squares / max(n - 1, 1)
        effective = n - 1 - 2 * pairs / n
        improved = (
            np.where(both > 0, self.size * both / effective, plain) if effective > 0 else plain
        )
        return Level(self.size, n, plain, improved, max(n * (n - 1) / (n + 2 * pairs), 1))

    def levels(self) -> list[Level]:
        """The estimates for bins of 1, 2, 4, ... times this size, while enough bins remain."""
        bins, found = self, [self.level()]
        while (bins.lengths // 2).sum() >= _FEWEST_BINS:
            bins = bins.coarser(2)
            found.append(bins.level())
        return found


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
    deeper = np.triu(np.ones((len(levels),) * 2, bool), 1) & [x.bins >= 90 for x in levels]
    plateau = (sizes >= 3 * tau) & ~(deeper[:, :, None] & (apart > 3)).any(axis=1)
    plateau[-1] = True
    first = plateau.argmax(axis=0)
    chosen = np.maximum(first, np.minimum(first + 1, sum(x.bins >= 256 for x in levels) - 1))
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
