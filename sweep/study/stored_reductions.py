"""Reducing points from whatever samples the store has, without running any chain."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sweep.models.protocol import Model
from sweep.store.checkpoints import Checkpoints
from sweep.store.identities import Key, Point
from sweep.store.records import Recipe, Record
from sweep.store.requests import BLOCK
from sweep.store.store import Store
from sweep.study.coupled_reduction import ReduceDisorder, Reduction, records_of, reduction
from sweep.study.publisher import Publisher
from sweep.study.reduction import code_version


def reductions(
    store: Store,
    checkpoints: Checkpoints,
    model: Model,
    points: Iterable[Key],
    options: Mapping[str, Any],
) -> dict[tuple[Key, ...], Reduction]:
    """The jobs, by the points that they reduce. `options` replace parts of the recipe."""
    manifest, code, jobs = store.manifest, code_version(model), {}
    uneven = list[Point]()
    for point in map(manifest.point, points):
        rungs, request = manifest.rungs(point), manifest.requested[point.key]
        if point != rungs[0] or point.freed:
            continue
        # A ladder is as long as its coldest rung, whose checkpoint is written last.
        lengths, record = store.lengths(rungs[-1], checkpoints), store.records.get(point.key)
        count = max(request.realizations, record.realizations if record else 0)
        if lengths and (not count or (0, BLOCK) in lengths):
            recipe = Recipe(request.discard, None, code)._replace(**options)
            job = reduction(manifest, point, lengths, recipe, count)
            if record and record.answers(request) and _loses_realizations(job, record):
                uneven += rungs
            else:
                jobs[tuple(rung.key for rung in rungs)] = job
    if uneven:
        warnings.warn(
            f"the results at {uneven[0]}{f' and {len(uneven) - 1:,} more' * (len(uneven) > 1)} "
            "stay as they are: a run that was given up has lengthened only some realizations; "
            "to bring the others level, ask for more sweeps than those results have",
            stacklevel=2,
        )
    return jobs


def _loses_realizations(job: Reduction, record: Record) -> bool:
    """A block's sums cannot be had again for a shorter length, so that record is irreplaceable."""
    return isinstance(job, ReduceDisorder) and job.realizations < record.realizations


def by_point(outcomes: Mapping[tuple[Key, ...], Any]) -> dict[Key, Record]:
    pairs = (zip(keys, records_of(outcome), strict=True) for keys, outcome in outcomes.items())
    return dict(itertools.chain.from_iterable(pairs))


def replace_records(publisher: Publisher, outcomes: Mapping[tuple[Key, ...], Any]) -> None:
    """Store the new records. What a run decided about each point's length still holds."""
    for key, record in by_point(outcomes).items():
        if earlier := publisher.store.records.get(key):
            record = replace(record, goal=earlier.goal, step=earlier.step, remark=earlier.remark)
        publisher.add(key, record)
