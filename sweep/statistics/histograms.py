"""A run as a fine histogram of H, with the sums of the observables in every bin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweep.statistics.binning import Columns, Floats

BLOCKS = 64  # of consecutive samples; replica j leaves out block j of every run

_PER_SIGMA, _SIGMAS = 64, 16
_BINS = 2 * _PER_SIGMA * _SIGMAS + 1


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
        blocks = np.arange(self._done, self._done + len(x)) * BLOCKS // self._samples
        first, span = blocks[0], blocks[-1] - blocks[0] + 1
        index = bins + _BINS * (blocks - first)
        for row, weights in enumerate([None, *observables, energies]):
            sums = np.bincount(index, weights, span * _BINS)
            self._sums[first : first + span, row] += sums.reshape(span, _BINS)
        self._done += len(x)

    def finish(self, beta: float, tau: float) -> Histogram:
        """`tau` is the run's τ_int, in samples."""
        counts, energies = self._sums[:, 0].sum(axis=0), self._sums[:, -1].sum(axis=0)
        used = counts > 0
        return Histogram(beta, energies[used] / counts[used], self._sums[:, :-1, used] / (2 * tau))
