"""Multiple-histogram reweighting (Ferrenberg and Swendsen), with jackknife replicas.

Each run is kept as a fine histogram of H, with the sums of the observables in every bin. Weights
are evaluated at each bin's mean H, which is exact wherever a bin holds a single energy.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sweep.errors import SweepError
from sweep.statistics import levels
from sweep.statistics.binning import Columns, Floats

BLOCKS = 64  # of consecutive samples; replica j leaves out block j of every run
MIN_SUPPORT = 30  # independent samples that must carry the largest weights

_PER_SIGMA, _SIGMAS = 64, 16
_BINS = 2 * _PER_SIGMA * _SIGMAS + 1
_POOLED_PER_SIGMA = 16  # so that a bin of a `Density` spans four of any run's own


@dataclass(frozen=True)
class Histogram:
    """One run. Its sums count independent samples, so that runs are weighted by their worth."""

    beta: float
    energies: Floats  # [bin]
    sums: Floats  # [block, 1 + observable, bin]; the first row counts

    @property
    def counts(self) -> Floats:
        return np.asarray(self.sums[:, 0].sum(axis=0))

    @property
    def mean(self) -> float:
        return float(np.average(self.energies, weights=self.counts))

    @property
    def spread(self) -> float:
        return float(np.sqrt(np.average((self.energies - self.mean) ** 2, weights=self.counts)))


@dataclass(frozen=True)
class Density:
    """The density of states over a group of runs whose energies overlap.

    At any β near the runs, P(bin) is proportional to exp(`log_weights` - β `energies`). The bins
    are equally wide, and span a whole number of levels if H is discrete. An energy between the
    centres of two bins is shared by both, so that P does not ripple.
    """

    energies: Floats  # [bin]: the mean total H, ascending
    log_weights: Floats  # [replica, bin]; -inf where empty
    counts: Floats  # [bin]: independent samples seen
    betas: Floats  # [run], ascending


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


def reweight(runs: Sequence[Histogram], betas: Floats, observables: int) -> Floats:
    """Means as [observable, replica, β]; replica 0 leaves nothing out. NaN without support."""
    means = np.full((observables, 1 + BLOCKS, len(betas)), np.nan)
    best = np.full(len(betas), float(MIN_SUPPORT))
    for group in _overlapping(sorted(runs, key=lambda run: run.beta)):
        found, support = _reweight_group(group, betas)
        better = support > best
        means[:, :, better], best[better] = found[:, :, better], support[better]
    return means


def densities(runs: Sequence[Histogram]) -> list[Density]:
    """One for each group of runs whose energies overlap, from warm to cool."""
    return [_density(group) for group in _overlapping(sorted(runs, key=lambda run: run.beta))]


@np.errstate(all="ignore")
def _density(runs: Sequence[Histogram]) -> Density:
    origin = runs[len(runs) // 2].mean
    energies = np.concatenate([run.energies for run in runs])
    log_density, corrections = _densities(runs, energies - origin)
    blocks = np.concatenate([run.sums[:, 0] for run in runs], axis=1)
    counts = blocks.sum(axis=0)

    width = max(run.spread for run in runs) / _POOLED_PER_SIGMA or 1.0
    if step := levels.spacing(energies):
        width = step * np.ceil(width / step)
    below, above = np.divmod(np.round((energies - energies.min()) / width, 6), 1)
    at = np.r_[below, below + 1].astype(np.intp), np.tile(np.arange(len(energies)), 2)
    pool = csr_array((np.r_[1 - above, above], at))  # [bin, the runs' own bin]
    pool = pool[pool @ counts > 0]
    centres, order = pool @ (counts * energies) / (pool @ counts), np.argsort(energies)
    replicas = np.vstack([counts, (counts - blocks) / corrections])
    sampled = np.interp(centres, energies[order], log_density[order])
    betas = np.array([run.beta for run in runs])
    return Density(centres, np.log(pool @ replicas.T).T - sampled, pool @ counts, betas)


def natural_grid(runs: Sequence[Histogram]) -> Floats:
    """Values of β around the runs, close enough for a cubic spline through the results."""
    steps = [(run.beta, min(0.2 / (run.spread or 1), 0.02 * max(run.beta, 0.1))) for run in runs]
    grid: list[float] = []
    for beta, step in sorted((b + k * step, step) for b, step in steps for k in range(-10, 11)):
        if beta >= 0 and (not grid or beta - grid[-1] > 0.7 * step):
            grid.append(beta)
    return np.array(grid)


def _overlapping(runs: Sequence[Histogram]) -> list[list[Histogram]]:
    """Runs whose energies do not meet say nothing about each other's normalisation."""
    groups = [[run] for run in runs[:1]]
    for warm, cool in itertools.pairwise(runs):
        shared = (
            warm.counts[warm.energies <= cool.energies[-1]],
            cool.counts[cool.energies >= warm.energies[0]],
        )
        if min(counts.sum() for counts in shared) < 5:
            groups.append([])
        groups[-1].append(cool)
    return groups


def _reweight_group(runs: Sequence[Histogram], betas: Floats) -> tuple[Floats, Floats]:
    """The means, and the number of independent samples that carry the squared weights."""
    origin = runs[len(runs) // 2].mean
    energies = np.concatenate([run.energies for run in runs]) - origin
    log_density, corrections = _densities(runs, energies)
    largest = np.array([np.max(-beta * energies - log_density) for beta in betas])
    sums = np.zeros((len(betas), 1 + BLOCKS, runs[0].sums.shape[1]))
    squares, fourths = np.zeros((2, len(betas)))
    for run, part in zip(runs, _parts(runs), strict=True):
        exponents = -np.outer(betas, energies[part]) - log_density[part] - largest[:, None]
        near = exponents.max(axis=1) > -40
        weights, total = np.exp(exponents[near].clip(min=-150)), run.sums.sum(axis=0)
        replicas = np.concatenate([total[None], (total - run.sums) / corrections[:, None, part]])
        sums[near] += np.tensordot(weights, replicas, (1, 2))
        weights *= weights
        squares[near] += weights @ total[0]
        fourths[near] += weights * weights @ total[0]
    with np.errstate(all="ignore"):
        return (sums[:, :, 1:] / sums[:, :, :1]).T, squares**2 / fourths


def _parts(runs: Sequence[Histogram]) -> list[slice]:
    edges = np.cumsum([0, *(len(run.energies) for run in runs)])
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def _densities(runs: Sequence[Histogram], energies: Floats) -> tuple[Floats, Floats]:
    """ln Σₖ exp(uₖ - βₖH) at each bin, and the factor by which each replica changes that sum.

    The uₖ make every run's share of all samples equal to its own number. Newton's method finds
    them; for a replica, one further step is exact to the order that the jackknife needs.
    """
    betas, parts = np.array([run.beta for run in runs]), _parts(runs)
    blocks = np.concatenate([run.sums[:, 0] for run in runs], axis=1)
    counts = blocks.sum(axis=0)
    own = np.array([blocks[:, part].sum(axis=1) for part in parts])  # [run, block]
    means = np.array([np.average(energies[part], weights=counts[part]) for part in parts])
    u = np.log(own.sum(axis=1)) + np.cumsum([0, *(np.diff(betas) * (means[1:] + means[:-1]) / 2)])
    for _ in range(200):
        shares: NDArray[Any] = u[:, None] - np.outer(betas, energies)
        shares -= (top := shares.max(axis=0))
        np.exp(shares.clip(min=-150, out=shares), out=shares)
        shares /= (total := shares.sum(axis=0))
        claimed = shares @ counts
        inverse = np.zeros((len(runs), len(runs)))  # the first u stays as it is
        inverse[1:, 1:] = np.linalg.inv((np.diag(claimed) - shares * counts @ shares.T)[1:, 1:])
        step = inverse @ (own.sum(axis=1) - claimed)
        if np.abs(step).max() < 1e-8:
            break
        u += step / max(1.0, np.abs(np.diff(step)).max())
    else:
        raise SweepError("the histograms could not be matched to each other")
    shifts = inverse @ (shares @ blocks.T - own) * BLOCKS / (BLOCKS - 1)
    return top + np.log(total), np.exp(shifts.T) @ shares
