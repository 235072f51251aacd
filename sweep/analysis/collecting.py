"""The job that reads the samples which a point's record used, and makes their histogram."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sweep.statistics.binning import BLOCK, Floats
from sweep.statistics.blocking import UNCORRELATED
from sweep.statistics.histograms import Histogram, HistogramBuilder
from sweep.status import QUOTABLE
from sweep.store.chunks import StoredChain
from sweep.store.identities import ChainName, Key, Point
from sweep.store.manifest import Manifest
from sweep.store.records import Record
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.study.reduction import SECONDS_PER_SAMPLE
from sweep.study.reweighting_check import Probe
from sweep.study.thermal import Thermal

#: The values of all axes but β.
Others = tuple[Any, ...]
_SAMPLES_PER_TAU = 8  # so many hold practically all that there is to know
_SECONDS_PER_POINT = 5e-3
_PIECE = 4 * BLOCK  # samples at a time


@dataclass(frozen=True)
class Collect:
    """Make one point's histogram."""

    point: Point
    chains: dict[ChainName, int]
    first: int
    stride: int  # between the samples that are used
    tau: float  # of the energy, in those samples
    withheld: Collection[str]
    widening: Mapping[str, float]  # of each result's error, for a heavy tail

    @classmethod
    def of(cls, manifest: Manifest, point: Point, record: Record) -> "Collect":
        taus = np.nan_to_num(record.tau / point.every, nan=UNCORRELATED)
        stride = _power_of_two(taus.min() / _SAMPLES_PER_TAU, BLOCK)
        tau = taus.max() if record.names[0] in record.withheld else taus[0]
        return cls(
            point,
            {manifest.chain(point, chain): record.lengths[chain] for chain in record.used},
            record.discarded // point.every,
            stride,
            max(tau / stride, UNCORRELATED),
            # Where nothing ever changed, the energy helps the free energy, but no error is known.
            record.names if record.status == "constant" else tuple(record.withheld),
            dict(zip(record.names, record.widening, strict=False)),
        )

    def within(self, samples: int | None) -> "Collect":
        """The same run, thinned until it has fewer than twice so many samples."""
        factor = _power_of_two(self.samples / samples, BLOCK // self.stride) if samples else 1
        return replace(self, stride=self.stride * factor, tau=max(self.tau / factor, UNCORRELATED))

    @property
    def probe(self) -> Probe:
        """A run to test this one against may take about as long as this one did."""
        starts = list(dict.fromkeys(name.start for name in self.chains))[:2]
        return Probe(starts, self.point.every, sum(self.chains.values()) // (2 * len(starts)))

    @property
    def samples(self) -> int:
        """The number that `pieces` yields in all."""
        return sum(len(range(self._start, n, self.stride)) for n in self.chains.values())

    @property
    def _start(self) -> int:
        return -(-self.first // self.stride) * self.stride

    @property
    def seconds(self) -> float:
        return _SECONDS_PER_POINT + SECONDS_PER_SAMPLE * sum(self.chains.values())

    def parts(self) -> Sequence["Collect"]:
        return ()

    def run(self, context: Context, _: float) -> Histogram:
        p = context.parameters(self.point)
        thermal, builder = Thermal(context.model, p), None
        for series in self.pieces(context):
            energies, *observables = thermal.table(series, p)
            builder = builder or HistogramBuilder(energies, len(observables), self.samples)
            builder.add(energies, observables)
        assert builder is not None
        return builder.finish(p.beta, self.tau)

    def pieces(self, context: Context) -> Iterator[dict[str, Floats]]:
        """The series, one chain after another."""
        checkpoints, step = context.checkpoints(), _PIECE * self.stride
        for name, length in self.chains.items():
            stored = StoredChain(checkpoints, context.chunk, name)
            checkpoint = stored.latest(length)
            assert checkpoint is not None
            for piece in stored.read(checkpoint, self._start, length):
                for at in range(0, len(next(iter(piece.values()))), step):
                    part = slice(at, at + step, self.stride)
                    yield {series: x[part].astype(float) for series, x in piece.items()}


def _power_of_two(wanted: float, most: int) -> int:
    """Rounded down. A stride must divide the length of every stored piece."""
    return int(2 ** int(np.log2(np.clip(wanted, 1, most))))


@dataclass(frozen=True)
class Runs:
    """The points that differ only in β."""

    points: list[Collect]  # those that can be trusted
    failed: dict[float, str]  # the status of each other one

    def within(self, samples: int | None) -> "Runs":
        """Each of them thinned to about so many samples."""
        return replace(self, points=[point.within(samples) for point in self.points])


def runs_by_line(store: Store, keys: Iterable[Key]) -> dict[Others, Runs]:
    """These points, by the values of the other axes."""
    manifest, found = store.manifest, defaultdict[Others, Runs](lambda: Runs([], {}))
    for key in keys:
        point, record = manifest.point(key), store.records.get(key)
        runs = found[others_of(point)]
        status = record.status if record and record.answers(manifest.requested[key]) else ""
        if record and status in QUOTABLE:
            runs.points.append(Collect.of(manifest, point, record))
        else:
            runs.failed[manifest.values(point.along).get("beta", 0)] = status
    for runs in found.values() if manifest.swap_every else ():
        runs.points[:] = runs.points and _in_step(runs.points)
    return dict(sorted(found.items()))


def others_of(point: Point) -> Others:
    return tuple(value for name, value in point.along.items() if name != "beta")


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
