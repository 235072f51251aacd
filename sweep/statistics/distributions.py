"""The distribution of an observable: bins that suit it, and each bin's density with its error."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sweep.statistics import levels
from sweep.statistics.binning import Floats
from sweep.statistics.histograms import BLOCKS, block_parts
from sweep.statistics.scaling import error

_MOST_LEVELS = 2**14  # that are kept; a bin then spans so many that it cannot ripple
_MOST_CELLS = 2**16  # of a table that stays in the CPU's cache
_MISSED_EVENTS = 2  # that a bin's error allows for, or one that few have reached looks too sure
_NO_ERROR = 1e-12  # of a bin's share: what rounding leaves where every block has the same


class Distribution(NamedTuple):
    """The bins of one point."""

    centre: Floats
    width: Floats
    density: Floats
    error: Floats


def edges_for(pieces: Iterable[Floats], most: int) -> Floats:
    """At most so many bins over all these values.

    If the values are discrete, edges lie midway between them. Otherwise equal bins would hold now
    three levels and now four, and the density would ripple.
    """
    seen, low, high, samples = np.empty(0), np.inf, -np.inf, 0
    for piece in pieces:
        if (finite := piece[np.isfinite(piece)]).size:
            low, high = min(low, finite.min()), max(high, finite.max())
            if len(seen) <= _MOST_LEVELS:
                seen, samples = levels.distinct(np.r_[seen, finite]), samples + len(finite)
    if len(seen) < 2:
        return np.linspace(float(seen.sum()) - 0.5, float(seen.sum()) + 0.5, 2)
    step, gaps = levels.spacing(seen), np.diff(seen)
    if step and np.median(gaps) < 1.5 * step:  # evenly spaced levels, most of them filled
        count = round((high - low) / step) + 1
        per_bin = -(-count // most)
        return np.asarray(low + step * (per_bin * np.arange(-(-count // per_bin) + 1) - 0.5))
    if 2 * len(seen) > samples or len(seen) > _MOST_LEVELS:  # few values repeat
        return np.linspace(low, high, most + 1)
    midway = np.r_[low - gaps[0] / 2, seen[:-1] + gaps / 2, high + gaps[-1] / 2]
    even = np.linspace(midway[0], midway[-1], most + 1)
    nearest = np.interp(even, midway, range(len(midway))).round().astype(int)
    return np.asarray(midway[np.unique(nearest)])


def tally(
    pieces: Iterable[tuple[Floats, Floats | float]], samples: int, edges: Floats, energies: Floats
) -> Floats:
    """Counts as [block, 1 + bin, the nearest of `energies`], from pieces of (value, H).

    The first row counts all samples, also those outside the edges.
    """
    counts, done = np.zeros((BLOCKS, len(edges) + 1, len(energies))), 0
    bin_of = _locator(np.r_[edges[:-1], np.nextafter(edges[-1], np.inf)])
    energy_of = _locator((energies[1:] + energies[:-1]) / 2)
    for values, at in pieces:
        index = bin_of(values) * len(energies) + energy_of(at)
        for block, part in block_parts(done, len(values), samples):
            found = np.bincount(index[part], minlength=counts[block].size)
            counts[block] += found.reshape(counts[block].shape)
        done += len(values)
    counts[:, 0] = counts.sum(axis=1)  # in place of those below the first edge
    return counts[:, :-1]


def _locator(edges: Floats) -> Callable[[Any], Any]:
    """The function that counts the edges up to each value, as `np.searchsorted` does.

    A table of cells that each hold at most one edge is several times faster than a search.
    """
    if len(edges) < 2 or np.ptp(edges) > _MOST_CELLS * (cell := np.diff(edges).min() / 2):
        return lambda values: np.searchsorted(edges, values, "right")
    starts = np.arange(edges[0] - cell, edges[-1] + 2 * cell, cell)
    # Half a cell to spare on either side allows for rounding.
    table, ends = np.searchsorted(edges, starts - cell / 2, "right"), np.r_[edges, np.nan]

    def locate(values: Floats) -> Any:
        below = table[np.fmin(np.fmax((values - starts[0]) / cell, 0), len(table) - 1).astype(int)]
        return below + (values >= ends[below])

    return locate


@np.errstate(all="ignore")
def own_shares(counts: Floats) -> Floats:
    """[bin, replica], from a run's `tally` at its own β."""
    blocks = counts.sum(axis=2)
    replicas = np.vstack([total := blocks.sum(axis=0), total - blocks])
    return np.asarray(replicas[:, 1:] / replicas[:, :1]).T


@np.errstate(all="ignore")
def distribution(edges: Floats, shares: Floats) -> Distribution:
    """From each bin's share of the samples, as [bin, replica].

    The error of a bin that no sample or every sample fell into is unknown, and so NaN.
    """
    share, errors, width = shares[:, 0], error(shares.T), np.diff(edges)
    event = errors**2 / share  # as for a count of rare events, whose variance is its mean
    errors = np.where(errors > _NO_ERROR * share, np.hypot(errors, _MISSED_EVENTS * event), np.nan)
    return Distribution(edges[:-1] + width / 2, width, share / width, errors / width)
