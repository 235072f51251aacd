"""Joining runs at different β: which of them overlap, and their relative free energies."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

from sweep.errors import SweepError
from sweep.statistics import levels
from sweep.statistics.binning import Floats
from sweep.statistics.histograms import BLOCKS, Histogram

#: Independent samples that two runs must share. The ratio of their weights is then known to about
#: a quarter. With fewer, results are too far from linear in it for a jackknife to hold.
MIN_SHARED = 20
_BRIDGED = 3  # runs on either side of a gap that may span it, if those next to it are too short
_NEWTON_STEPS, _CONVERGED = 200, 1e-8
NEGLIGIBLE = -150  # an exponent; far below it, arithmetic turns slow before it reaches 0


@dataclass(frozen=True)
class Group:
    """Runs that overlap, by rising β. Its bins are those of each run in turn."""

    runs: Sequence[Histogram]
    origin: float  # of H, which keeps the exponents small
    energies: Floats  # [bin], from the origin
    offsets: Floats  # [run]: run k has the share exp(offsets[k] - βₖH) of the samples at H
    corrections: Floats  # [block, bin]: the factor by which a replica changes the sum of shares

    @property
    def betas(self) -> Floats:
        return np.array([run.beta for run in self.runs])

    def log_sampling(self, energies: Floats) -> Floats:
        """The logarithm of how often all runs together sample one state, at H from the origin."""
        return np.asarray(logsumexp(self.offsets[:, None] - np.outer(self.betas, energies), axis=0))


def groups(runs: Sequence[Histogram]) -> list[Group]:
    """From warm to cool. Runs in different groups say nothing about each other's weight."""
    runs, firsts = sorted(runs, key=lambda run: run.beta), [0]
    for k in range(1, len(runs)):
        pairs = itertools.product(reversed(runs[firsts[-1] : k][-_BRIDGED:]), runs[k:][:_BRIDGED])
        if not any(shared_samples(*pair) >= MIN_SHARED for pair in pairs):
            firsts.append(k)
    return [_matched(runs[a:b]) for a, b in itertools.pairwise([*firsts, len(runs)]) if a < b]


def shared_samples(warm: Histogram, cool: Histogram) -> float:
    """The independent samples of either run that could as well have come from the other.

    Only energies that both have reached count, since runs that are stuck in two phases may lie at
    nearly one β. One long excursion counts once, however short the run's τ is.
    """
    low, high = max(warm.energies[0], cool.energies[0]), min(warm.energies[-1], cool.energies[-1])
    slack = levels.ROUNDING * max(abs(low), abs(high))
    if low - slack > high:
        return 0.0
    offset, found = _offset(warm, cool, low), []
    for run, sign in (warm, 1), (cool, -1):
        foreign = expit(sign * (offset - (cool.beta - warm.beta) * (run.energies - low)))
        common = (low - slack <= run.energies) & (run.energies <= high + slack)
        by_block = run.sums[:, 0] @ (foreign * common)
        blocks = by_block.sum() ** 2 / (by_block @ by_block) if by_block.any() else 0
        found += [by_block.sum(), 2 * blocks]  # a block that stands out may hold several events
    return float(min(found))


def _offset(warm: Histogram, cool: Histogram, origin: float) -> float:
    """The difference of two runs' offsets, from these two alone (Bennett, 1976)."""
    a, b = ((cool.beta - warm.beta) * (run.energies - origin) for run in (warm, cool))

    def excess(offset: float) -> float:
        return float(warm.counts @ expit(offset - a) - cool.counts @ expit(b - offset))

    return float(brentq(excess, min(a[0], b[0]) + NEGLIGIBLE, max(a[-1], b[-1]) - NEGLIGIBLE))


def parts(runs: Sequence[Histogram]) -> list[slice]:
    """Where each run's bins lie among those of its group."""
    edges = np.cumsum([0, *(len(run.energies) for run in runs)])
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def _matched(runs: Sequence[Histogram]) -> Group:
    """The offsets make every run's share of all samples equal to its own number.

    Newton's method finds them. For a replica, one further step is exact to the order that the
    jackknife needs, and so a weak link between two runs shows in every error that depends on it.
    """
    betas, origin = np.array([run.beta for run in runs]), runs[len(runs) // 2].mean
    energies = np.concatenate([run.energies for run in runs]) - origin
    blocks = np.concatenate([run.sums[:, 0] for run in runs], axis=1)
    counts = blocks.sum(axis=0)
    own = np.array([blocks[:, part].sum(axis=1) for part in parts(runs)])  # [run, block]
    offsets = np.cumsum([0.0, *(_offset(*pair, origin) for pair in itertools.pairwise(runs))])
    for _ in range(_NEWTON_STEPS):
        shares = offsets[:, None] - np.outer(betas, energies)
        shares -= shares.max(axis=0)
        np.exp(shares.clip(min=NEGLIGIBLE, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        claimed = shares @ counts
        inverse = np.zeros((len(runs), len(runs)))  # the first offset stays as it is
        inverse[1:, 1:] = np.linalg.inv((np.diag(claimed) - shares * counts @ shares.T)[1:, 1:])
        step = inverse @ (own.sum(axis=1) - claimed)
        if np.abs(step).max() < _CONVERGED:
            shifts = inverse @ (shares @ blocks.T - own) * BLOCKS / (BLOCKS - 1)
            return Group(runs, origin, energies, offsets, np.exp(shifts.T) @ shares)
        offsets += step / max(1.0, np.abs(np.diff(step)).max())
    raise SweepError("the histograms could not be matched to each other")
