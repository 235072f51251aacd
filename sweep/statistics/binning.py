"""One pass over a chain of any length, which keeps all that the estimators need."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = Sequence[NDArray[Any]]  # one array of samples for each quantity

BLOCK = 2**14  # samples at a time: their observables stay in the CPU's cache
MOST_BINS, _FEWEST_BINS = 2**16, 2**13  # in all the chains of a point
_SAMPLES_PER_BIN = 16  # between those limits: the estimators then cost less than the reading
_FEWEST_IN_CHAIN = 512  # however many chains there are, so that each still shows its transient
# With one relative step of this size in a block, its variance keeps six digits or more unshifted.
_BRISK = 1e-3


@dataclass(frozen=True)
class Binned:
    """A chain's observables, boiled down. Arrays have the observable as their first axis."""

    size: int  # samples in a bin, a power of two
    bins: Floats  # the means of all whole bins
    samples: int
    rest: Floats  # the sum of the samples after the last whole bin
    late: int  # the number of samples from about the middle on, ...
    late_mean: Floats  # ... their mean, ...
    late_scatter: Floats  # ... and the sum of the products of their deviations
    recent: Floats  # the last `BLOCK` samples; empty if `size` is 1


def bins_per_chain(samples: int, chains: int) -> int:
    """Enough bins for the estimators, and few enough that they cost less than reading does."""
    in_all = min(max(samples * chains // _SAMPLES_PER_BIN, _FEWEST_BINS), MOST_BINS)
    return max(in_all // chains, _FEWEST_IN_CHAIN)


def bin_chain(
    pieces: Iterable[Columns], observe: Callable[[Columns], Columns], samples: int, most: int
) -> Binned:
    """Put a chain, whose `samples` arrive in pieces, into at `most` so many bins."""
    size = 1
    while samples // size > most:
        size *= 2
    if size == 1:
        return _unbinned(np.hstack([np.array(observe(b), np.float64) for b in _blocks(pieces)]))
    inner = min(size, BLOCK)
    bins, late, tail, done = [], [], [], 0
    for block in _blocks(pieces):
        observed, count = _Shifted.of(observe(block)), len(block[0])
        bins.append(observed.means(inner))
        if (skip := max(samples // 2 - done, 0)) < count:
            late.append(observed.moments(skip))
        done += count
        if samples - done < BLOCK:
            tail.append(np.array(observed.given))
        del observed  # the next block then takes the same memory, which is in the cache

    fine, factor = np.concatenate(bins, axis=1), size // inner
    recent = np.hstack(tail)[:, -BLOCK:]
    rest = inner * fine[:, fine.shape[1] // factor * factor :].sum(axis=1)
    rest += recent[:, recent.shape[1] - samples % inner :].sum(axis=1)
    return Binned(size, halve(fine, factor), samples, rest, *merge_moments(late), recent)


def _unbinned(values: Floats) -> Binned:
    """A short chain, all at once."""
    samples, last = values.shape[1], values[:, -1]
    late = values[:, samples // 2 :] - last[:, None]
    mean = late.sum(axis=1) / late.shape[1]
    late -= mean[:, None]
    moments = late.shape[1], mean + last, late @ late.T
    return Binned(1, values, samples, np.zeros_like(last), *moments, values[:, :0])


class _Shifted(NamedTuple):
    """A block of observables. Each that hardly moves is taken relative to its last sample.

    Its variance then survives rounding, and a chain that has come to rest has exactly equal bins.
    The others are spared that pass through memory.
    """

    given: list[Floats]
    rows: list[Floats]
    shift: Floats

    @classmethod
    def of(cls, observed: Columns) -> "_Shifted":
        given = [np.asarray(x, np.float64) for x in observed]
        ends = [(x.item(max(len(x) - 2, 0)), x.item(-1)) for x in given]
        shift = [0.0 if abs(last - x) > _BRISK * abs(last) else last for x, last in ends]
        rows = [x - by if by else x for x, by in zip(given, shift, strict=True)]
        return cls(given, rows, np.array(shift))

    def means(self, size: int) -> Floats:
        """The means of the whole bins of a size."""
        weights, whole = _equal_weights(size), len(self.rows[0]) // size * size
        means = np.array([x[:whole].reshape(-1, size) @ weights for x in self.rows])
        return np.asarray(means + self.shift[:, None])

    def moments(self, first: int) -> tuple[int, Floats, Floats]:
        """The (count, mean, scatter matrix) of the samples from `first` on."""
        rows = [x[first:] for x in self.rows]
        count, products = len(rows[0]), np.empty((len(rows), len(rows)))
        for j, k in itertools.combinations_with_replacement(range(len(rows)), 2):
            products[j, k] = products[k, j] = rows[j].dot(rows[k])
        mean = np.array([x.sum() for x in rows]) / count
        return count, mean + self.shift, products - count * mean[:, None] * mean


def halve(bins: Floats, factor: int) -> Floats:
    """Average neighbouring pairs until bins are `factor` times as long. Equal bins stay equal."""
    while factor > 1:
        even = bins.shape[-1] // 2 * 2
        bins, factor = (bins[..., 0:even:2] + bins[..., 1:even:2]) / 2, factor // 2
    return bins


def merge_moments(parts: Sequence[tuple[int, Floats, Floats]]) -> tuple[int, Floats, Floats]:
    """The (count, mean, scatter matrix) of several groups of samples taken together."""
    if len(parts) == 1:
        return parts[0]
    counts, means, scatters = (np.array(column) for column in zip(*parts, strict=True))
    mean = means[0] + counts @ (means - means[0]) / counts.sum()
    between = (means - mean).T * counts @ (means - mean)
    return int(counts.sum()), mean, scatters.sum(axis=0) + between


@functools.cache
def _equal_weights(size: int) -> Floats:
    """A product with these is several times faster than `np.mean`."""
    return np.full(size, 1 / size)


def _blocks(pieces: Iterable[Columns]) -> Iterator[Columns]:
    """The same samples in blocks of exactly `BLOCK`, but for the last."""
    carry: Columns = ()
    for piece in pieces:
        joined = (
            [np.concatenate(pair) for pair in zip(carry, piece, strict=True)] if carry else piece
        )
        whole = len(joined[0]) // BLOCK * BLOCK
        for at in range(0, whole, BLOCK):
            yield [x[at : at + BLOCK] for x in joined]
        carry = [x[whole:].copy() for x in joined] if whole < len(joined[0]) else ()
    if carry:
        yield carry
