"""Sampling a bundle of chains into the store, from their checkpoints up to a new one."""

import math
import time
from collections.abc import Mapping

from sweep.errors import InputError, SweepError
from sweep.models import bundle
from sweep.models.bundle import Chain
from sweep.models.protocol import OBSERVED
from sweep.statistics.arrays import RunningBins
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.chunks import ChainWriter, Samples, StoredChain
from sweep.store.manifest import ChainName
from sweep.study.context import Context

_FIRST_CALL = 0.02  # seconds: calls start short and grow, in case the expected pace is far off
_GROWTH = 8  # the most from one call to the next
_ARRAY_VALUES = 2**18  # of one chain in one call, so that they stay in the CPU's cache


class _Rider:
    """One chain of the bundle, with what takes its samples."""

    def __init__(self, context: Context, stored: StoredChain, resumed: Checkpoint | None) -> None:
        name, model = stored.name, context.model
        values = context.fixed | name.point.along
        if model.stream_at(model.at(values)) != name.point.stream:
            raise SweepError("another version of the sampler wrote it; use a new store")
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
    stored = {name: StoredChain(checkpoints, context.chunk, name) for name in resumed}
    riders = [_Rider(context, stored[name], resumed[name]) for name in resumed]
    done, every = riders[0].writer.samples, next(iter(resumed)).point.every
    wanted = max(int(min(_FIRST_CALL, (deadline - time.monotonic()) / 4) / pace), 1)
    while True:
        count, began = min(wanted, end - done, *(r.room() for r in riders)), time.monotonic()
        spaces, done = [rider.space(count) for rider in riders], done + count
        try:
            bundle.fill([rider.chain for rider in riders], spaces, every)
        except InputError as error:
            raise InputError(f"{error}, by sweep {done * every:,}") from None
        for rider, samples in zip(riders, spaces, strict=True):
            rider.commit(samples, count)
        if done == end or (now := time.monotonic()) >= deadline:
            break
        wanted = int(min(_GROWTH * count, count * (deadline - now) / max(now - began, 1e-6))) + 1
    made = {name: rider.checkpoint() for name, rider in zip(resumed, riders, strict=True)}
    checkpoints.write(made)
    for name, checkpoint in made.items():
        stored[name].show_unfinished(checkpoint)
    return made
