"""A run as a fine histogram of H, with the sums of the observables in every bin."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweep.statistics.binning import Columns, Floats

BLOCKS = 64  # of consecutive samples; replica j leaves out block j of every run

_PER_SIGMA, _SIGMAS = 64, 16
_BINS = 2 * _PER_SIGMA * _SIGMAS + 1
# Kurtosis less squared skewness is 3 for Gauss's and Poisson's laws, and 1 for two sharp peaks.
_TWO_PEAKS = 2.3
_FEWEST_LEVELS = 16  # a nearly frozen run has a few, which are no phases


def block_parts(done: int, count: int, samples: int) -> Iterator[tuple[int, slice]]:
    """The blocks that the next `count` of a run's `samples` fall into, each with its part."""
    for block in range(done * BLOCKS // samples, (done + count - 1) * BLOCKS // samples + 1):
        first, end = (-(-k * samples // BLOCKS) - done for k in (block, block + 1))
        yield block, slice(max(first, 0), end)


@dataclass(frozen=True)
class Histogram:
    """One run. Its sums count independent samples, so that runs are weighted by their worth."""

    beta: float
    energies: Floats  # [bin]
    sums: Floats  # [block, 1 + observable, bin]; the first row counts

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(self.sums[:, 0].sum(axis=0))

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.energies, weights=self.counts))

    @cached_property
    def spread(self) -> float:
        return float(np.sqrt(np.average((self.energies - self.mean) ** 2, weights=self.counts)))

    @cached_property
    def has_two_peaks(self) -> bool:
        if len(self.energies) < _FEWEST_LEVELS:
            return False
        z = (self.energies - self.mean) / self.spread
        skewness, kurtosis = (np.average(z**power, weights=self.counts) for power in (3, 4))
        return bool(kurtosis - skewness**2 < _TWO_PEAKS)


class HistogramBuilder:
    """Collects a run of `samples` samples, whose energies are like the `typical` ones."""

    def __init__(self, typical: Floats, observables: int, samples: int) -> None:
        self._centre, self._scale = typical.mean(), max(typical.std(), np.ptp(typical) / 16) or 1.0
        self._sums = np.zeros((BLOCKS, 2 + observables, _BINS))
        self._samples, self._done = samples, 0

    def add(self, energies: Floats, observables: Columns) -> None:
        """The next samples."""
        x = (energies - self._centre) / self._scale  # bins widen far out, and so reach everywhere
        bins = (_PER_SIGMA * x / (1 + np.abs(x) / _SIGMAS) + _BINS / 2).astype(np.intp)
        rows = [np.asarray(row, np.float64) for row in (*observables, energies)]
        for block, part in block_parts(self._done, len(x), self._samples):
            sums, index = self._sums[block], bins[part]
            sums[0] += np.bincount(index, None, _BINS)
            for row, values in enumerate(rows, 1):
                sums[row] += np.bincount(index, values[part], _BINS)
        self._done += len(x)

    def finish(self, beta: float, tau: float) -> Histogram:
        """`tau` is the run's τ_int, in samples."""
        counts, energies = self._sums[:, 0].sum(axis=0), self._sums[:, -1].sum(axis=0)
        used = counts > 0
        return Histogram(beta, energies[used] / counts[used], self._sums[:, :-1, used] / (2 * tau))
