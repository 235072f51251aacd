"""Reducing a store's samples again."""

import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from sweep.analysis.reading_jobs import find_model, gather
from sweep.discard import parse_discard
from sweep.execution.where import compute_on
from sweep.models.protocol import Model
from sweep.store import datasets
from sweep.store.checkpoints import Checkpoints
from sweep.store.claim import Claim
from sweep.store.formats import Found
from sweep.store.manifest import Key, Manifest
from sweep.store.records import Recipe, Record
from sweep.store.requests import BLOCK
from sweep.store.store import Store
from sweep.study.coupled_reduction import Reduction, records_of, reduction
from sweep.study.extension import labels
from sweep.study.publisher import Publisher
from sweep.study.reduction import code_version
from sweep.values import word
from sweep.workflow.definition import Source

_POINTS_AT_ONCE = 2**14  # bounds the client's memory


def reduce(
    store: str | os.PathLike[str],
    discard: int | str | None = None,
    start: str | None = None,
    *,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Reduce a store's samples again, replace its results, and return them.

    Parameters
    ----------
    store
        A path or URL.
    discard
        Sweeps to cut from each chain, or ``"auto"``. By default, as the workflow said.
    start
        Use only the chains with this start.
    workflow
        Needed if the model is your own.
    **where
        ``client``, ``workers``, ``scheduler`` or ``cluster``, as for `run`.
    """
    opened = Store.open(store)
    model = find_model(opened, workflow)
    options: dict[str, Any] = {}
    if start is not None:
        options["start"] = word("start", start, opened.manifest.starts)
    if discard is not None:
        options["discard"] = parse_discard(discard)
    with compute_on(**where) as place, Claim(opened.files) as claim:
        opened = Store.open(store)
        before = Found(opened.format, opened.manifest)
        manifest = _with_results(opened.manifest, model, opened.manifest.requested)
        publisher = Publisher(claim.files, before, manifest)
        opened, points = publisher.store, list(manifest.requested)
        checkpoints = opened.checkpoints().survey()
        for at in range(0, len(points), _POINTS_AT_ONCE):
            jobs = _reductions(
                opened, checkpoints, model, points[at : at + _POINTS_AT_ONCE], options
            )
            for key, record in _by_point(gather(opened, model, jobs, place, claim.gate)).items():
                earlier = opened.records.get(key)
                publisher.add(
                    key,
                    replace(record, goal=earlier.goal, step=earlier.step) if earlier else record,
                )
            publisher.save()
        publisher.show()
    return datasets.results(opened)


def estimate_so_far(
    store: Store, points: Iterable[Key], workflow: Source | None, where: Mapping[str, Any]
) -> None:
    """Reduce unfinished points into `store.records`, in memory only. They stay incomplete."""
    model = find_model(store, workflow)
    with compute_on(**where) as place:
        jobs = _reductions(store, store.checkpoints().survey(), model, points, {})
        records = _by_point(gather(store, model, jobs, place))
    for key, record in records.items():
        store.records.put(key, replace(record, lengths={}))
    store.manifest = _with_results(store.manifest, model, records)


def _reductions(
    store: Store,
    checkpoints: Checkpoints,
    model: Model,
    points: Iterable[Key],
    options: Mapping[str, Any],
) -> dict[tuple[Key, ...], Reduction]:
    """The jobs, by the points that they reduce. `options` replace parts of the recipe."""
    manifest, code, jobs = store.manifest, code_version(model), {}
    for point in map(manifest.point, points):
        rungs, request = manifest.rungs(point), manifest.requested[point.key]
        if point != rungs[0]:
            continue
        # A ladder is as long as its coldest rung, whose checkpoint is written last.
        lengths, record = store.lengths(rungs[-1], checkpoints), store.records.get(point.key)
        count = max(request.realizations, record.realizations if record else 0)
        if lengths and (not count or (0, BLOCK) in lengths):
            recipe = Recipe(request.discard, None, code)._replace(**options)
            keys = tuple(rung.key for rung in rungs)
            jobs[keys] = reduction(manifest, point, lengths, recipe, count)
    return jobs


def _by_point(outcomes: Mapping[tuple[Key, ...], Any]) -> dict[Key, Record]:
    pairs = (zip(keys, records_of(outcome), strict=True) for keys, outcome in outcomes.items())
    return dict(itertools.chain.from_iterable(pairs))


def _with_results(manifest: Manifest, model: Model, points: Iterable[Key]) -> Manifest:
    """A user's model may have gained results since the store was written."""
    results = dict(manifest.results)
    for key in points if manifest.code else ():
        p = model.at(manifest.fixed | manifest.point(key).along)
        results |= {name: labels(result) for name, result in model.results_at(p).items()}
    return replace(manifest, results=results)
