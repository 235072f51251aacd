"""Array-valued observables: a bounded number of bins for each chain, and errors from those."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins
from sweep.statistics.components import Doubts, Mask, doubts
from sweep.statistics.error_bars import standard_error

MOST_BINS = 32  # of a chain; on reaching it, neighbours merge. The cut then wastes under 1/16
_WANTED_BINS = 128  # in all: long enough for a component that is slower than any scalar
_FEWEST_BINS = 32  # in all, however long τ is
_FEWEST_IN_CHAIN = 4  # however many chains there are, so that each shows its own fluctuations
_TAUS_PER_BIN = 4  # from here on, only neighbouring bins are correlated
_COMPONENTS_AT_ONCE = 2**12  # bounds the memory of the temporary arrays
_ROUNDING = 1e-13  # of an array's largest value; a smaller error is an accident of floating point
_NUDGE = 1e-6  # of the means; a component that this does not move is a constant by definition

Means = dict[str, Floats]


class ArrayEstimate(NamedTuple):
    """Each component's value and error, and the components that may not be quoted."""

    value: Floats
    error: Floats
    withheld: dict[str, Mask]  # by cause
    frozen: Mask  # those that never changed, but might have; their error is NaN


class RunningBins:
    """The sums of a chain's observables over bins of `size` samples, and over the open bin.

    Samples are added one after another, so no bit depends on how they arrive.
    """

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        saved = saved or {"shapes": {}, "size": 1, "samples": 0, "sums": (), "rest": ()}
        self.shapes: dict[str, tuple[int, ...]] = saved["shapes"]
        self.size: int = saved["size"]
        self.samples: int = saved["samples"]
        self.sums: list[Floats] = list(saved["sums"])
        self.rest: Floats = np.array(saved["rest"])

    def save(self) -> dict[str, Any]:
        return dict(vars(self))

    def add(self, observed: Mapping[str, Floats]) -> None:
        """The next samples, as [sample, ...] by name."""
        shapes = {name: np.shape(values)[1:] for name, values in observed.items()}
        rows = np.hstack([np.reshape(x, (len(x), -1)) for x in observed.values()], dtype=float)
        rows = np.ascontiguousarray(rows)
        if not self.samples:
            self.shapes, self.rest = shapes, np.zeros(rows.shape[1])
        if list(shapes.items()) != list(self.shapes.items()):
            raise ValueError("its observables differ from those in the stored bins")
        while len(rows):
            part, rows = np.split(rows, [self.size - self.samples % self.size])
            part[0] += self.rest
            self.rest = _sum_in_order(part)
            self.samples += len(part)
            if self.samples % self.size == 0:
                self._close_bin()

    def _close_bin(self) -> None:
        self.sums.append(self.rest)
        self.rest = np.zeros_like(self.rest)
        if len(self.sums) == MOST_BINS:
            self.sums = [a + b for a, b in zip(self.sums[::2], self.sums[1::2], strict=True)]
            self.size *= 2

    def named(self, row: Floats) -> Means:
        """A row of all components, as an array for each name."""
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), np.split(row, ends[:-1]), strict=True)
        return {name: part.reshape(shape)[()] for (name, shape), part in parts}


def _sum_in_order(rows: Floats) -> Floats:
    """numpy adds rows one after another, but a single column pairwise."""
    return np.asarray(rows.sum(axis=0) if rows.shape[1] > 1 else rows.cumsum(axis=0)[-1])


class ArrayEstimator:
    """The bins of a point's chains after a cut of `first` samples. `tau` is its longest."""

    def __init__(self, chains: Sequence[RunningBins], first: int, tau: float) -> None:
        self._named, size = chains[0].named, max(chain.size for chain in chains)
        first = -(-first // size) * size
        kept = [(c, c.sums[first // c.size :]) for c in chains if c.samples >= first + size]
        self.samples = sum(chain.samples - first for chain, _ in kept)
        wanted = np.clip(self.samples / (_TAUS_PER_BIN * tau), _FEWEST_BINS, _WANTED_BINS)
        most = max((len(sums) * chain.size // size for chain, sums in kept), default=1)
        merged = min(round(self.samples / wanted / size), most // _FEWEST_IN_CHAIN)
        self._size = size * max(merged, 1)
        self._bins = [
            [sums[at : at + each] for at in range(0, len(sums) - each + 1, each)]
            for chain, sums in kept
            if len(sums) >= (each := self._size // chain.size)
        ]
        total = np.sum([sum(sums, chain.rest) for chain, sums in kept], axis=0)
        self._mean: Floats = total / max(self.samples, 1)

    def estimate(self, function: Callable[[Means], Any]) -> ArrayEstimate:
        """A function of the means, and the jackknife error of each of its components."""
        value = np.asarray(function(self._named(self._mean)), np.float64)
        count, longest = sum(map(len, self._bins)), max(map(len, self._bins))
        pulls = np.zeros((len(self._bins), longest, value.size))
        for chain, bins in enumerate(self._bins):
            for k, sums in enumerate(bins):
                left_out = self._mean - (sum(sums) / self._size - self._mean) / max(count - 1, 1)
                pulls[chain, k] = (count - 1) * (value - function(self._named(left_out))).ravel()
        lengths = np.array([len(bins) for bins in self._bins])
        slabs = np.array_split(pulls, -(-value.size // _COMPONENTS_AT_ONCE), axis=2)
        binned = (Bins(slab.transpose(2, 0, 1), lengths, self._size) for slab in slabs)
        found = [(standard_error(bins, self.samples), *doubts(bins)) for bins in binned]
        error, *rest = (np.concatenate(x).reshape(value.shape) for x in zip(*found, strict=True))
        varies = error > _ROUNDING * np.max(abs(value), initial=0, where=np.isfinite(value))
        doubted = Doubts(*rest)
        slow = doubted._replace(chance=np.where(varies, doubted.chance, 1)).slow
        withheld = {
            "slow": slow,
            "events": varies & doubted.rare & ~slow,
            "undefined": np.isfinite(value) & ~np.isfinite(error),
        }
        nudge = _NUDGE * (abs(self._mean) + 1) * np.linspace(1, 2, self._mean.size)
        is_free = function(self._named(self._mean + nudge)) != value
        frozen = is_free & ~varies & np.isfinite(error)
        error = np.where(frozen, np.nan, np.maximum(error, doubted.least_error))
        return ArrayEstimate(value, error, withheld, frozen)
