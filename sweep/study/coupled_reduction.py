"""The jobs that reduce a whole ladder, or a point's realizations, into a record for each rung."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweep.errors import DamageError
from sweep.statistics.windows import Windows
from sweep.store.arrays import ArrayResult, read_arrays, write_arrays
from sweep.store.identities import ChainName, Point
from sweep.store.manifest import Manifest
from sweep.store.records import Recipe, Record
from sweep.store.requests import BLOCK, Member
from sweep.study.context import Context
from sweep.study.disorder_results import summarise
from sweep.study.ladder_results import with_flow
from sweep.study.reduction import Reduce

_SECONDS_PER_BLOCK = 2e-3


@dataclass(frozen=True)
class ReduceLadder:
    """Reduce each rung like any point, and then judge how the walkers moved between them."""

    rungs: tuple[Reduce, ...]

    @property
    def seconds(self) -> float:
        return sum(rung.seconds for rung in self.rungs)

    def parts(self) -> Sequence[Reduce]:
        return self.rungs if self.rungs[0].parts() else ()

    def run(self, context: Context, deadline: float, *parts: Record) -> list[Record]:
        records = list(parts or (rung.run(context, deadline) for rung in self.rungs))
        hottest, start = self.rungs[0], self.rungs[0].recipe.start
        chains = {name: n for name, n in hottest.chains.items() if start in (None, name.start)}
        judged = with_flow(records, hottest.point.company.ladder, list(_windows(context, chains)))
        return [
            _with_arrays(context, rung.point, record, arrays)
            for rung, (record, arrays) in zip(self.rungs, judged, strict=True)
        ]


@dataclass(frozen=True)
class ReduceDisorder:
    """Average over the first `realizations`, whose blocks are all equally long."""

    rungs: tuple[Point, ...]
    blocks: dict[ChainName, int]  # with their lengths
    realizations: int
    recipe: Recipe

    @property
    def seconds(self) -> float:
        return _SECONDS_PER_BLOCK * len(self.blocks) * len(self.rungs)

    def parts(self) -> Sequence[Reduce]:
        return ()

    def run(self, context: Context, _: float) -> list[Record]:
        block, (discard, start, _code) = context.block(self.rungs[0], range(0)), self.recipe
        found = summarise(
            context.model,
            block.ladder,
            block.members,
            _windows(context, self.blocks),
            self.realizations,
            block.every,
            block.swap_every,
            discard,
            start,
        )
        lengths, records = {name.member: n for name, n in self.blocks.items()}, []
        for point, rung in zip(self.rungs, found, strict=True):
            fields: dict[str, Any] = vars(rung) | {"arrays": None}
            record = Record(
                identity=point.identity,
                lengths=lengths,
                used=tuple(member for member in block.members if start in (None, member[1])),
                recipe=self.recipe,
                goal="",
                sweeps=block.every * min(lengths.values()),
                realizations=self.realizations,
                **fields,
            )
            records.append(_with_arrays(context, point, record, rung.arrays))
        return records


Reduction = Reduce | ReduceLadder | ReduceDisorder


def reduction(
    manifest: Manifest,
    point: Point,
    lengths: Mapping[Member, int],
    recipe: Recipe,
    realizations: int = 0,
) -> Reduction:
    """The job for a point and the rest of its ladder, whose chains have these lengths.

    With disorder it takes up to `realizations`: as many as lie in blocks as long as the first.
    """
    rungs = manifest.rungs(point)
    if size := point.company.block:
        blocks = {}
        for member in ((k, BLOCK) for k in range(math.ceil(realizations / size))):
            if lengths.get(member) != lengths[0, BLOCK]:
                break
            blocks[manifest.chain(point, member)] = lengths[member]
        return ReduceDisorder(rungs, blocks, min(realizations, len(blocks) * size), recipe)
    # In order, because sums must not depend on the store's history.
    members = sorted(lengths)
    jobs = [Reduce(r, {manifest.chain(r, m): lengths[m] for m in members}, recipe) for r in rungs]
    return ReduceLadder(tuple(jobs)) if point.company.ladder else jobs[0]


def records_of(outcome: Record | list[Record]) -> list[Record]:
    """What a `Reduction` returned, as one record for each rung."""
    return outcome if isinstance(outcome, list) else [outcome]


def _windows(context: Context, lengths: Mapping[ChainName, int]) -> Iterator[Windows]:
    checkpoints = context.checkpoints()
    for name, length in lengths.items():
        if not (files := [file for file in checkpoints.of(name) if file.samples == length]):
            sweeps = length * name.point.every
            raise DamageError(f"chain {name}: its checkpoint at sweep {sweeps} is missing")
        yield Windows(checkpoints.read(name, files[0]).windows)


def _with_arrays(
    context: Context, point: Point, record: Record, arrays: dict[str, ArrayResult]
) -> Record:
    """Store further array results, if this job may write."""
    if not context.gate:
        return record
    own = {} if record.arrays is None else read_arrays(context.files, point, record.arrays)
    return replace(record, arrays=write_arrays(context.files, point, own | arrays))
