"""Multiple-histogram reweighting (Ferrenberg and Swendsen, 1989), with jackknife replicas.

Weights are evaluated at each bin's mean H, which is exact wherever a bin holds a single energy.
Replica 0 leaves nothing out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sweep.statistics import levels
from sweep.statistics.binning import Floats
from sweep.statistics.histograms import BLOCKS, Histogram
from sweep.statistics.matching import NEGLIGIBLE, Group, parts

MIN_SUPPORT = 30  # independent samples that must carry the largest weights
# Beyond the runs, the weights and a variance both stress the same few samples in the tail of H.
# With only the least support, a tenth of specific heats are over 3σ off. So there a β needs ...
_KEPT_BEYOND = 0.7  # ... this share of the outermost run's own support, ...
_AMPLE_SUPPORT = 1000  # ... or else this much
_KEPT_OF_TWO_PEAKS = 0.1  # their support falls as weight moves to the lesser peak, which is no tail
_NO_WEIGHT = -30  # the exponent under which a run adds nothing that an error could show
_BETAS_AT_ONCE = 256  # bounds the memory for weights
_POOLED_PER_SIGMA = 16  # so that a bin of a `Density` spans four of any run's own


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


@dataclass(frozen=True)
class Reweighted:
    """What the runs give at some values of β. It is NaN where they support no answer."""

    means: Floats  # [observable, replica, β]
    energy: Floats  # [replica, β]: the mean of H
    log_z: Floats  # [replica, β], but for a constant that is each group's and replica's own
    group: NDArray[np.intp]  # [β]: the one that answered, or -1


def reweight(
    groups: Sequence[Group],
    reaches: Sequence[tuple[float, float]],
    betas: Floats,
    observables: int,
    sums_of: Callable[[Histogram], Floats] = lambda run: run.sums,
) -> Reweighted:
    """Each β is answered by the group that supports it best, among those whose reach it is in.

    `sums_of` may give the sums of other observables, in a run's own bins. It is called at most once
    for each run, and only for those that matter.
    """
    chosen, best = np.full(len(betas), -1), np.full(len(betas), float(MIN_SUPPORT))
    for k, (group, (low, high)) in enumerate(zip(groups, reaches, strict=True)):
        inside = np.flatnonzero((low <= betas) & (betas <= high))
        support = _support(group, betas[inside])
        better = support > np.maximum(best[inside], _needed_beyond(group, betas[inside]))
        chosen[inside[better]], best[inside[better]] = k, support[better]
    found = np.full((2 + observables, 1 + BLOCKS, len(betas)), np.nan)
    for k in np.unique(chosen[chosen >= 0]):
        found[:, :, chosen == k] = _weigh(groups[k], betas[chosen == k], observables, sums_of)
    return Reweighted(found[2:], found[1], found[0], chosen)


def _needed_beyond(group: Group, betas: Floats) -> Floats:
    """The support that each β needs if it lies outside a group's runs; otherwise 0."""
    first, last = ends = group.betas[[0, -1]]
    kept = [_KEPT_OF_TWO_PEAKS if group.runs[k].has_two_peaks else _KEPT_BEYOND for k in (0, -1)]
    needed = np.minimum(kept * _support(group, ends), _AMPLE_SUPPORT)
    return np.asarray(np.select([betas < first, betas > last], needed.tolist()))


def _support(group: Group, betas: Floats) -> Floats:
    """The number of independent samples that carry the squared weights.

    Where the runs have seen only a few levels of H, the outermost may be well filled although the
    next one matters. So that one is taken to hold the single sample that chance has withheld.
    """
    energies, counts = group.energies, np.concatenate([run.counts for run in group.runs])
    if len(seen := levels.distinct(energies + group.origin) - group.origin) > 1:
        energies = np.r_[energies, 2 * seen[0] - seen[1], 2 * seen[-1] - seen[-2]]
        counts = np.r_[counts, np.minimum(counts[np.argsort(group.energies)[[0, -1]]], 1)]
    sampling, found = group.log_sampling(energies), np.empty(len(betas))
    for at in _batches(len(betas)):
        exponents = -2 * (np.outer(betas[at], energies) + sampling)
        squares = np.exp((exponents - exponents.max(axis=1, keepdims=True)).clip(min=NEGLIGIBLE))
        found[at] = (squares @ counts) ** 2 / (squares**2 @ counts)
    return found


def _weigh(
    group: Group, betas: Floats, observables: int, sums_of: Callable[[Histogram], Floats]
) -> Floats:
    """[ln Z, then the mean of H and of each observable; replica; β]."""
    energies, sampling = group.energies, group.log_sampling(group.energies)
    largest = np.array([np.max(-beta * energies - sampling) for beta in betas])
    sums = np.zeros((len(betas), 1 + BLOCKS, 2 + observables))
    for run, part in zip(group.runs, parts(group.runs), strict=True):
        replicas = None
        for at in _batches(len(betas)):
            exponents = -np.outer(betas[at], energies[part]) - sampling[part] - largest[at, None]
            if not (near := exponents.max(axis=1) > _NO_WEIGHT).any():
                continue
            if replicas is None:
                blocks = sums_of(run)
                blocks = np.insert(blocks, 1, blocks[:, 0] * energies[part], axis=1)
                total = blocks.sum(axis=0, keepdims=True)
                replicas = np.vstack([total, (total - blocks) / group.corrections[:, None, part]])
            weights = np.exp(exponents[near].clip(min=NEGLIGIBLE))
            sums[at][near] += np.tensordot(weights, replicas, (1, 2))
    with np.errstate(all="ignore"):
        found: Floats = sums.T / sums.T[0]
        found[0] = np.log(sums.T[0]) + largest - betas * group.origin
    found[1] += group.origin
    return found


def _batches(count: int) -> list[slice]:
    return [slice(first, first + _BETAS_AT_ONCE) for first in range(0, count, _BETAS_AT_ONCE)]


@np.errstate(all="ignore")
def density(group: Group) -> Density:
    """A group's runs, pooled on common bins."""
    energies = group.energies + group.origin
    blocks = np.concatenate([run.sums[:, 0] for run in group.runs], axis=1)
    counts = blocks.sum(axis=0)

    width = max(run.spread for run in group.runs) / _POOLED_PER_SIGMA or 1.0
    if step := levels.spacing(energies):
        width = step * np.ceil(width / step)
    below, above = np.divmod(np.round((energies - energies.min()) / width, 6), 1)
    at = np.r_[below, below + 1].astype(np.intp), np.tile(np.arange(len(energies)), 2)
    pool = csr_array((np.r_[1 - above, above], at))  # [bin, the runs' own bin]
    pool = pool[pool @ counts > 0]
    centres = pool @ (counts * energies) / (pool @ counts)
    replicas = np.vstack([counts, (counts - blocks) / group.corrections])
    log_weights = np.log(pool @ replicas.T).T - group.log_sampling(centres - group.origin)
    return Density(centres, log_weights, pool @ counts, group.betas)


def natural_grid(runs: Sequence[Histogram]) -> Floats:
    """Values of β around the runs, close enough for a cubic spline through the results."""
    steps = [(run.beta, min(0.2 / (run.spread or 1), 0.02 * max(run.beta, 0.1))) for run in runs]
    grid: list[float] = []
    for beta, step in sorted((b + k * step, step) for b, step in steps for k in range(-10, 11)):
        if beta >= 0 and (not grid or beta - grid[-1] > 0.7 * step):
            grid.append(beta)
    return np.array(grid)
