"""The jobs that find an observable's distribution, at a run's own β or at others."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.analysis.collecting import Collect
from sweep.analysis.curves import Reweight, check
from sweep.statistics import distributions, matching, reweighting
from sweep.statistics.binning import Floats
from sweep.statistics.distributions import Distribution
from sweep.statistics.histograms import Histogram
from sweep.study.context import Context
from sweep.study.thermal import Thermal

#: A point's distribution, or else advice.
Outcome = Distribution | str
_KEPT_SAMPLES = 2**22  # so many stay in memory between finding the edges and counting
_READINGS = 2  # the work, in units of reading the samples once


@dataclass(frozen=True)
class Binning:
    """What is counted, and in which bins: their edges, or the most that there may be."""

    observable: str
    bins: Floats | int
    most_samples: int | None = None  # of each run; by default, all

    def values(self, context: Context, point: Collect) -> Iterator[Floats]:
        model, p = context.model, context.parameters(point.point)
        for series in point.pieces(context):
            yield np.asarray(model.observe(series, p)[self.observable], np.float64)

    def edges(self, values: Iterator[Floats]) -> Floats:
        if isinstance(self.bins, int):
            return distributions.edges_for(values, self.bins)
        return self.bins


@dataclass(frozen=True)
class Count:
    """One run's distribution."""

    point: Collect
    binning: Binning

    @property
    def seconds(self) -> float:
        return _READINGS * self.point.seconds

    def parts(self) -> Sequence["Count"]:
        return ()

    def run(self, context: Context, _: float) -> Distribution:
        read = functools.partial(self.binning.values, context, self.point)
        kept = list(read()) if self.point.samples <= _KEPT_SAMPLES else None
        edges = self.binning.edges(iter(kept or read()))
        pieces = ((values, 0.0) for values in kept or read())
        counts = distributions.tally(pieces, self.point.samples, edges, np.zeros(1))
        return distributions.distribution(edges, distributions.own_shares(counts))


@dataclass(frozen=True)
class CountReweighted:
    """The distributions along a line, at each of its `betas`, all in the same bins."""

    line: Reweight
    binning: Binning

    @property
    def seconds(self) -> float:
        return _READINGS * self.line.seconds

    def parts(self) -> Sequence[Collect]:
        return self.line.parts()

    def run(self, context: Context, deadline: float, *parts: Histogram) -> list[Outcome]:
        points, betas = self.line.runs.points, self.line.betas
        assert betas is not None
        runs = parts or [point.run(context, deadline) for point in points]
        thermal = Thermal(context.model, context.parameters(points[0].point))
        check(context, thermal, list(thermal.results), runs, points[0])
        by_beta = {run.beta: point for run, point in zip(runs, points, strict=True)}
        nearby = (by_beta[beta] for beta in _around(sorted(by_beta), betas))
        edges = self.binning.edges(x for one in nearby for x in self.binning.values(context, one))
        row = 1 + thermal.observables.index(self.binning.observable)

        def counts(run: Histogram) -> Floats:
            point = by_beta[run.beta]
            p = context.parameters(point.point)
            tables = (thermal.table(series, p) for series in point.pieces(context))
            pieces = ((table[row], table[0]) for table in tables)
            return distributions.tally(pieces, point.samples, edges, run.energies) / (2 * point.tau)

        coverage = self.line.coverage(thermal, groups := matching.groups(runs))
        found = reweighting.reweight(groups, coverage.reaches(), betas, len(edges) - 1, counts)
        return [
            distributions.distribution(edges, found.means[:, :, k])
            if found.group[k] >= 0
            else coverage.advice(beta)
            for k, beta in enumerate(betas)
        ]


def _around(known: list[float], wanted: Floats) -> list[float]:
    """The known values from the last one up to the wanted ones, to the first one from their end."""
    first = max(int(np.searchsorted(known, wanted[0], "right")) - 1, 0)
    return known[first : int(np.searchsorted(known, wanted[-1])) + 1]
