"""One pass over a chain of any length, which keeps all that the estimators need."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = Sequence[NDArray[Any]]  # one array of samples for each quantity

BLOCK = 2**14  # samples at a time: their observables stay in the CPU's cache
MOST_BINS = 2**16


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
    return max(min(max(samples * chains // 16, MOST_BINS // 8), MOST_BINS) // chains, 512)


def bin_chain(
    pieces: Iterable[Columns], observe: Callable[[Columns], Columns], samples: int, most: int
) -> Binned:
    """Put a chain, whose `samples` arrive in pieces, into at `most` so many bins."""
    size = 1
    while samples // size > most:
        size *= 2
    inner = min(size, BLOCK)
    weights = np.full(inner, 1 / inner)
    bins, late, done = [], [], 0
    buffer = recent = rest = np.empty((0, 0))
    for block in _blocks(pieces):
        observed, count = observe(block), len(block[0])
        if not done:
            buffer, recent = np.empty((len(observed), count)), np.empty((len(observed), 0))
        # Relative to the last sample, a chain that has come to rest has exactly equal bins.
        shift, values = np.array([x[-1] for x in observed]), buffer[:, :count]
        for row, x, last in zip(values, observed, shift, strict=True):
            np.subtract(x, last, out=row)
        whole = count - count % inner
        means = values[:, :whole].reshape(len(shift), -1, inner) @ weights
        bins.append(means + shift[:, None] if size > 1 else np.array(observed))
        rest = values[:, whole:].sum(axis=1) + (count - whole) * shift
        if (skip := max(samples // 2 - done, 0)) < count:
            part = values[:, skip:]
            mean = part.mean(axis=1)
            late.append(
                (part.shape[1], mean + shift, _products(part) - _outer(mean, part.shape[1]))
            )
        done += count
        if size > 1 and samples - done < BLOCK:
            recent = np.hstack([recent, values + shift[:, None]])[:, -BLOCK:]

    fine, factor = np.concatenate(bins, axis=1), size // inner
    rest = rest + inner * fine[:, fine.shape[1] // factor * factor :].sum(axis=1)
    return Binned(size, halve(fine, factor), samples, rest, *merge_moments(late), recent)


def halve(bins: Floats, factor: int) -> Floats:
    """Average neighbouring pairs until bins are `factor` times as long. Equal bins stay equal."""
    while factor > 1:
        even = bins.shape[-1] // 2 * 2
        bins, factor = (bins[..., 0:even:2] + bins[..., 1:even:2]) / 2, factor // 2
    return bins


def merge_moments(parts: Sequence[tuple[int, Floats, Floats]]) -> tuple[int, Floats, Floats]:
    """The (count, mean, scatter matrix) of several groups of samples taken together."""
    counts, means, scatters = (np.array(column) for column in zip(*parts, strict=True))
    mean = means[0] + counts @ (means - means[0]) / counts.sum()
    between = (means - mean).T * counts @ (means - mean)
    return int(counts.sum()), mean, scatters.sum(axis=0) + between


def _products(rows: Floats) -> Floats:
    """rows @ rows.T. For a few long rows, dot products are several times faster."""
    out = np.empty((len(rows), len(rows)))
    for k, row in enumerate(rows):
        out[k, k:] = out[k:, k] = rows[k:] @ row
    return out


def _outer(mean: Floats, count: int) -> Floats:
    return count * mean[:, None] * mean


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
