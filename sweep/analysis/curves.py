"""The jobs that read a store's trustworthy points, and reweight them along β."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sweep.analysis.disorder_curves import measured_curves
from sweep.analysis.reading_jobs import gather
from sweep.errors import InputError
from sweep.execution.where import Where
from sweep.models.protocol import Model
from sweep.statistics import reweighting
from sweep.statistics.binning import BLOCK, Floats
from sweep.statistics.reweighting import Density, Histogram, HistogramBuilder
from sweep.statistics.scaling import Curve
from sweep.store.chunks import StoredChain
from sweep.store.manifest import ChainName, Point
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.study.reduction import SECONDS_PER_SAMPLE
from sweep.study.reweighting_check import Probe, verify
from sweep.study.thermal import Thermal, can_reweight
from sweep.workflow.printing import prints_to_stderr

#: The values of all axes but β.
Others = tuple[Any, ...]


@dataclass(frozen=True)
class Line:
    """What is known along β, at fixed values of the other axes."""

    curves: dict[str, Curve] = field(default_factory=dict)  # by result
    densities: Sequence[Density] = ()  # from warm to cool; none with disorder


@dataclass(frozen=True)
class Collect:
    """Make one point's histogram, from the samples that its record used."""

    point: Point
    chains: dict[ChainName, int]
    first: int
    taus: tuple[float, float]  # the energy's, and the shortest of any result, in samples
    withheld: Collection[str]
    widening: Mapping[str, float]  # of each result's error, for a heavy tail

    @property
    def probe(self) -> Probe:
        """A run to test this one against may take about as long as this one did."""
        starts = list(dict.fromkeys(name.start for name in self.chains))[:2]
        return Probe(starts, self.point.every, sum(self.chains.values()) // (2 * len(starts)))

    @property
    def seconds(self) -> float:
        return 5e-3 + SECONDS_PER_SAMPLE * sum(self.chains.values())

    def parts(self) -> Sequence["Collect"]:
        return ()

    def run(self, context: Context, _: float) -> Histogram:
        # Samples an eighth of τ apart hold practically all that there is to know.
        stride = 2 ** max(int(np.log2(min(max(self.taus[1] / 8, 1), BLOCK))), 0)
        p = context.parameters(self.point)
        thermal, builder = Thermal(context.model, p), None
        samples = sum(
            len(range(-(-self.first // stride) * stride, n, stride)) for n in self.chains.values()
        )
        for series in self._pieces(context, stride):
            energies, *observables = thermal.table(series, p)
            builder = builder or HistogramBuilder(energies, len(observables), samples)
            builder.add(energies, observables)
        assert builder is not None
        return builder.finish(p.beta, max(self.taus[0] / stride, 0.5))

    def _pieces(self, context: Context, stride: int) -> Iterator[dict[str, Floats]]:
        for name, length in self.chains.items():
            stored = StoredChain(context.checkpoints(), context.chunk, name)
            checkpoint = stored.latest(length)
            assert checkpoint is not None
            for piece in stored.read(checkpoint, -(-self.first // stride) * stride, length):
                for at in range(0, len(next(iter(piece.values()))), step := 4 * BLOCK * stride):
                    yield {k: x[at : at + step : stride].astype(float) for k, x in piece.items()}


@dataclass(frozen=True)
class Reweight:
    """Combine the points that differ only in β into a curve for each result."""

    points: Sequence[Collect]
    betas: Floats | None

    @property
    def seconds(self) -> float:
        return sum(point.seconds for point in self.points)

    def parts(self) -> Sequence[Collect]:
        return self.points if self.seconds > 0.2 * len(self.points) else ()

    def run(self, context: Context, deadline: float, *parts: Histogram) -> Line:
        runs = parts or [point.run(context, deadline) for point in self.points]
        betas = reweighting.natural_grid(runs) if self.betas is None else self.betas
        thermal = Thermal(context.model, context.parameters(self.points[0].point))
        by_points = defaultdict(list)  # a point gives nothing to a result that it withholds
        for name in thermal.results:
            trusted = (k for k, point in enumerate(self.points) if name not in point.withheld)
            by_points[tuple(trusted)].append(name)
        found: dict[str, Curve] = {}
        for chosen, names in by_points.items():
            used, points = [runs[k] for k in chosen], [self.points[k] for k in chosen]
            must_verify = used and context.has_users_code
            if must_verify and not verify(thermal, names, used, points[0].probe):
                raise InputError(
                    f"the model's hamiltonian cannot be tested near beta = {used[0].beta:.6g}, "
                    "where short runs tell too little; add a beta nearby to the grid"
                )
            for name, curve in _curves(thermal, names, used, betas).items():
                factors = [point.widening.get(name, 1.0) for point in points]
                found[name] = _widened(curve, [run.beta for run in used], factors)
        return Line(found, reweighting.densities(runs))


def _curves(
    thermal: Thermal, names: Sequence[str], runs: Sequence[Histogram], betas: Floats
) -> dict[str, Curve]:
    means = reweighting.reweight(runs, betas, len(thermal.observables))
    values = np.stack([thermal.derive(names, means[:, :, k], b) for k, b in enumerate(betas)], -1)
    values[:, :, np.isnan(means[0, 0])] = np.nan
    return {name: Curve(betas, replicas) for name, replicas in zip(names, values, strict=True)}


def _widened(curve: Curve, betas: Sequence[float], factors: Sequence[float]) -> Curve:
    """Reweighting cannot supply rare events that the runs nearby have missed either."""
    if not betas:
        return curve
    order = np.argsort(betas)
    factor = np.interp(curve.betas, np.take(betas, order), np.take(factors, order))
    return Curve(curve.betas, curve.replicas[0] + factor * (curve.replicas - curve.replicas[0]))


@prints_to_stderr()
def lines(store: Store, model: Model, betas: Floats | None, where: Where) -> dict[Others, Line]:
    """Every result's curve, at `betas` or else on a fine grid. Only `ok` points go in."""
    if store.manifest.blocks:
        return {others: Line(found) for others, found in measured_curves(store).items()}
    manifest, groups = store.manifest, defaultdict(list)
    for key, record in store.records.items():
        point = manifest.point(key)
        if not can_reweight(model, model.at(manifest.values(point.along))):
            raise InputError(
                f"the model '{model.name}' has no hamiltonian to reweight with, as it was run"
            )
        if store.status(key) == "ok":
            chains = {manifest.chain(point, chain): record.lengths[chain] for chain in record.used}
            taus = np.nan_to_num(record.tau / point.every, nan=0.5)
            job = Collect(
                point,
                chains,
                record.discarded // point.every,
                (taus[0], taus.min()),
                tuple(record.withheld),
                dict(zip(record.names, record.widening, strict=False)),
            )
            groups[tuple(v for name, v in point.along.items() if name != "beta")].append(job)
    if manifest.swap_every:
        groups.update({others: _in_step(rungs) for others, rungs in groups.items()})
    jobs = {others: Reweight(points, betas) for others, points in sorted(groups.items())}
    return gather(store, model, jobs, where)


def _in_step(rungs: Sequence[Collect]) -> list[Collect]:
    """The same chains and the same cut on every rung.

    Rungs hand their states to each other, so a replica must leave out one stretch of time on all.
    """
    first = max(rung.first for rung in rungs)
    shared = set.intersection(*({name.member for name in rung.chains} for rung in rungs))
    return [
        replace(
            rung, first=first, chains={n: x for n, x in rung.chains.items() if n.member in shared}
        )
        for rung in rungs
    ]
