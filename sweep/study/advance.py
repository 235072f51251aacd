"""The job that moves one chain on, from checkpoint to checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sweep.errors import DamageError, InputError, SweepError
from sweep.models.bundle import Chain, fill
from sweep.store.checkpoints import ChainWriter, Checkpoint, StoredChain
from sweep.store.manifest import ChainName
from sweep.study.context import Context

OVERHEAD = 1e-3  # seconds for a chain's files and set-up


@dataclass(frozen=True)
class Advance:
    """Bring a chain to at least `target` samples. It returns the job that is left to do.

    The first task checks what is stored. If a chunk is damaged, the chain is replayed from the
    last checkpoint before it up to the chunk's end, `gap`, and then checked again.
    """

    name: ChainName
    target: int
    pace: float  # expected seconds per sample
    samples: int = 0  # so far
    checked: bool = False
    gap: int | None = None
    repairs: tuple[str, ...] = ()

    @property
    def done(self) -> bool:
        return self.checked and self.gap is None and self.samples >= self.target

    @property
    def seconds(self) -> float:
        unchecked = 0 if self.checked else self.samples
        return OVERHEAD + 1e-9 * unchecked + self.pace * max(self.target - self.samples, 0)

    def parts(self) -> Sequence["Advance"]:
        return ()

    def run(self, context: Context, deadline: float) -> "Advance":
        stored = context.stored(self.name)
        lengths, repairs = stored.lengths(), list[str]()
        target, gap = max([self.target, *lengths]), self.gap
        resumed = _resumable(stored, lengths, gap, repairs)
        if resumed and not self.checked:
            stored.show_unfinished(resumed)
            if damage := stored.first_damage(resumed):
                gap = damage[0]
                repairs.append(str(damage[1]))
                resumed = _resumable(stored, stored.lengths(), gap, repairs)
        first, end = resumed.samples if resumed else 0, gap or target
        left = replace(
            self, target=target, samples=first, checked=True, gap=gap, repairs=tuple(repairs)
        )
        if first >= end:
            return left

        made = self._compute(context, stored, resumed, end, deadline)
        for length in lengths:  # the one before stays, in case the newest is lost
            if length < first:
                stored.forget(length)
        if made.samples == gap:
            _drop_divergent(stored, made)
            return replace(left, samples=made.samples, checked=False, gap=None)
        return replace(left, samples=made.samples)

    def _compute(
        self,
        context: Context,
        stored: StoredChain,
        resumed: Checkpoint | None,
        end: int,
        deadline: float,
    ) -> Checkpoint:
        name, model = self.name, context.model
        if resumed and resumed.stream != model.stream_at(context.parameters(name.point)):
            raise SweepError("another version of the sampler wrote it; use a new store")
        state = resumed.state if resumed else None
        chain = Chain(model, context.fixed | name.point.along, name.seed, name.start, state)
        writer = ChainWriter(
            stored, {n: series.dtype for n, series in chain.series.items()}, resumed
        )
        # Calls start at a few milliseconds and grow, in case the expected pace is far off.
        count = max(int(min(0.02, (deadline - time.monotonic()) / 4) / self.pace), 1)
        while True:
            space, began = writer.space(min(count, end - writer.samples)), time.monotonic()
            made = len(next(iter(space.values())))
            try:
                fill([chain], [space], name.point.every)
            except InputError as error:
                raise InputError(
                    f"{error}, by sweep {(writer.samples + made) * name.point.every:,}"
                ) from None
            writer.commit(made)
            if writer.samples == end or (now := time.monotonic()) >= deadline:
                return writer.checkpoint(
                    chain.save(), model.stream_at(context.parameters(name.point))
                )
            count = int(min(8 * count, made * (deadline - now) / max(now - began, 1e-6))) + 1


def _resumable(
    stored: StoredChain, lengths: list[int], before: int | None, repairs: list[str]
) -> Checkpoint | None:
    """The latest checkpoint that can be read. Damaged ones are deleted."""
    for length in lengths:
        if before is None or length < before:
            try:
                return stored.checkpoint(length)
            except DamageError as error:
                repairs.append(str(error))
                stored.forget(length)
    return None


def _drop_divergent(stored: StoredChain, replayed: Checkpoint) -> None:
    """A continuous model may not replay bit for bit on another CPU. Then what follows is redone."""
    for length in stored.lengths():
        later = _resumable(stored, [length], None, []) if length > replayed.samples else None
        if later and not all(
            np.array_equal(sums, later.checksums[series][: len(sums)])
            for series, sums in replayed.checksums.items()
        ):
            stored.forget(length)
