"""Sampling a bundle of chains into the store, from their checkpoints up to a new one."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from sweep.errors import InputError, SweepError
from sweep.models import bundle, tempering
from sweep.models.bundle import Chain
from sweep.models.ensembles import ensemble
from sweep.models.protocol import OBSERVED
from sweep.statistics.arrays import RunningBins
from sweep.statistics.windows import Sums, Windows
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.chunks import ChainWriter, Samples, StoredChain
from sweep.store.identities import ChainName, Point
from sweep.study.context import Context

_FIRST_CALL = 0.02  # seconds: calls start short and grow, in case the expected pace is far off
_MOST_OVERTIME = 1.0  # seconds
_GROWTH = 8  # the most from one call to the next
_ARRAY_VALUES = 2**18  # of one chain in one call, so that they stay in the CPU's cache


class _Rider:
    """One chain of the bundle, with what takes its samples."""

    def __init__(self, context: Context, stored: StoredChain, resumed: Checkpoint | None) -> None:
        name, model = stored.name, context.model
        values = context.values(name.point)
        self.chain = Chain(model, values, name.seed, name.start, resumed.state if resumed else None)
        dtypes = {n: series.dtype for n, series in self.chain.series.items() if not series.dims}
        self.bins, self._most = None, math.inf
        if len(dtypes) < len(self.chain.series):
            self.bins = RunningBins(resumed.bins if resumed else None)
            self._most = max(_ARRAY_VALUES // sum(x.size for x in self.chain.empty(1).values()), 1)
            dtypes |= {OBSERVED + n: "float64" for n in model.stored_observables(self.chain.p)}
        if resumed and resumed.dtypes != dtypes:
            raise InputError("the model measures other series than those stored; use a new store")
        self.writer = ChainWriter(stored, dtypes, resumed)

    def room(self) -> int:
        return int(min(self.writer.room(), self._most))

    def space(self, count: int) -> Samples:
        kept = self.writer.space(count)
        if self.bins is None:
            return kept
        return {name: kept.get(name, x) for name, x in self.chain.empty(count).items()}

    def commit(self, samples: Samples, count: int) -> None:
        if self.bins is not None:
            observed = self.chain.model.observe(samples, self.chain.p)
            self.bins.add(observed)
            for name, space in self.writer.space(count).items():
                if name.startswith(OBSERVED):
                    space[:] = observed[name.removeprefix(OBSERVED)]
        self.writer.commit(count, self.chain.arrays[0])

    def checkpoint(self) -> Checkpoint:
        return self.writer.checkpoint(self.chain.save(), self.bins.save() if self.bins else None)


class _Sampler(Protocol):
    """What advances together."""

    def room(self) -> int:
        """The most samples that one call may make."""

    def advance(self, count: int) -> None: ...

    def checkpoints(self) -> list[Checkpoint]: ...


class _Bundle:
    """Independent chains."""

    def __init__(self, riders: list[_Rider], every: int) -> None:
        self.riders, self.every = riders, every

    def room(self) -> int:
        return min(rider.room() for rider in self.riders)

    def advance(self, count: int) -> None:
        spaces = [rider.space(count) for rider in self.riders]
        self._fill(spaces, count)
        for rider, samples in zip(self.riders, spaces, strict=True):
            rider.commit(samples, count)

    def _fill(self, spaces: list[Samples], count: int) -> None:
        bundle.fill([rider.chain for rider in self.riders], spaces, self.every)

    def checkpoints(self) -> list[Checkpoint]:
        return [rider.checkpoint() for rider in self.riders]


class _Tempered(_Bundle):
    """The rungs of one ladder. What they share is in the checkpoint of the hottest."""

    def __init__(self, riders: list[_Rider], point: Point, resumed: Checkpoint | None) -> None:
        super().__init__(riders, point.every)
        saved = resumed.state["ladder"] if resumed else None
        self._ladder = tempering.Ladder([rider.chain for rider in riders], saved=saved)
        self._flow = Windows(resumed.windows if resumed else None)
        self._swap_every = point.company.swap_every

    def room(self) -> int:
        return min(super().room(), self._flow.room())

    def _fill(self, spaces: list[Samples], count: int) -> None:
        def fill(_: int, flow: Sums) -> None:
            tempering.fill([self._ladder], spaces, self.every, self._swap_every, flow)

        self._flow.add(count, lambda: tempering.flow_zeros(1, len(spaces)), fill)

    def checkpoints(self) -> list[Checkpoint]:
        hottest, *others = super().checkpoints()
        state = {**hottest.state, "ladder": self._ladder.save()}
        return [replace(hottest, state=state, windows=self._flow.save()), *others]


class _Realizations:
    """A block of realizations, which keeps no samples."""

    def __init__(self, context: Context, name: ChainName, resumed: Checkpoint | None) -> None:
        block = context.block(name.point, name.realizations)
        self._ensemble = ensemble(context.model, block, resumed.state if resumed else None)
        self._windows, self._name = Windows(resumed.windows if resumed else None), name
        if resumed and self._windows.windows[-1].sums.keys() != self._ensemble.zeros().keys():
            raise InputError("the model has other observables than those stored; use a new store")

    def room(self) -> int:
        return self._windows.room()

    def advance(self, count: int) -> None:
        self._windows.add(count, self._ensemble.zeros, self._ensemble.advance)

    def checkpoints(self) -> list[Checkpoint]:
        samples, state, windows = self._windows.samples, self._ensemble.save(), self._windows.save()
        return [Checkpoint(self._name.identity, samples, state, {}, {}, {}, windows=windows)]


def _sampler(
    context: Context,
    stored: Mapping[ChainName, StoredChain],
    resumed: Mapping[ChainName, Checkpoint | None],
) -> _Sampler:
    first = next(iter(resumed))
    if context.model.stream_at(context.parameters(first.point)) != first.point.stream:
        raise SweepError("another version of the sampler wrote it; use a new store")
    if first.point.company.block:
        return _Realizations(context, first, resumed[first])
    riders = [_Rider(context, stored[name], resumed[name]) for name in resumed]
    if first.point.company.ladder:
        return _Tempered(riders, first.point, resumed[first])
    return _Bundle(riders, first.point.every)


def sample_until(
    context: Context,
    checkpoints: Checkpoints,
    resumed: Mapping[ChainName, Checkpoint | None],
    end: int,
    deadline: float,
    pace: float,
) -> dict[ChainName, Checkpoint]:
    """Advance chains of one length to `end` samples or the deadline, and store their checkpoint.

    `pace` is the expected time for one sample of them all.
    """
    began = time.monotonic()
    stored = {name: StoredChain(checkpoints, context.chunk, name) for name in resumed}
    sampler, (first, start) = _sampler(context, stored, resumed), next(iter(resumed.items()))
    done, every = start.samples if start else 0, first.point.every
    # A task that spent all its time on setting up must still get on.
    deadline = max(deadline, (now := time.monotonic()) + min(now - began, _MOST_OVERTIME))
    wanted = max(int(min(_FIRST_CALL, (deadline - now) / 4) / pace), 1)
    while True:
        count, began = min(wanted, end - done, sampler.room()), time.monotonic()
        done += count
        try:
            sampler.advance(count)
        except InputError as error:
            raise InputError(f"{error}, by sweep {done * every:,}") from None
        if done == end or (now := time.monotonic()) >= deadline:
            break
        wanted = int(min(_GROWTH * wanted, count * (deadline - now) / max(now - began, 1e-6))) + 1
    made = dict(zip(resumed, sampler.checkpoints(), strict=True))
    checkpoints.write(made)
    for name, checkpoint in made.items():
        stored[name].show_unfinished(checkpoint)
    return made
