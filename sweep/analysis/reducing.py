"""Reducing a store's samples again."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from sweep.analysis.reading_jobs import find_model, gather, run_batches
from sweep.discard import parse_discard
from sweep.errors import InputError
from sweep.execution.jobs import Job
from sweep.execution.where import Where, compute_on
from sweep.models.protocol import Model
from sweep.store import datasets
from sweep.store.claim import Claim
from sweep.store.formats import Found
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.extension import labels
from sweep.study.freed import check_reducible
from sweep.study.publisher import Publisher
from sweep.study.reduction import code_version
from sweep.study.stored_reductions import by_point, reductions, replace_records
from sweep.values import word
from sweep.workflow.definition import Source

_POINTS_AT_ONCE = 2**11  # at about 10 kB each; enough to keep a large cluster busy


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
    if opened.manifest.blocks and options.get("start", "hot") != "hot":
        raise InputError("start: replicas that share an ordered start cannot show equilibrium")
    if discard is not None:
        options["discard"] = parse_discard(discard)
    check_reducible(opened.manifest, model, options)
    with compute_on(**where) as place, Claim(opened.files) as claim:
        opened = Store.open(store)
        before = Found(opened.format, opened.manifest)
        manifest = _with_results(opened.manifest, model, opened.manifest.requested)
        manifest = replace(manifest, results_code=code_version(model) if manifest.code else "")
        publisher = Publisher(claim.files, before, manifest)
        reduce_points(publisher, model, manifest.requested, options, place, claim.gate)
        publisher.show()
    return datasets.results(publisher.store)


def reduce_points(
    publisher: Publisher,
    model: Model,
    keys: Iterable[Key],
    options: Mapping[str, Any],
    where: Where,
    gate: str,
) -> None:
    """Replace the records of these points, in a store that is claimed."""
    store = publisher.store

    def batches() -> Iterator[Mapping[tuple[Key, ...], Job]]:
        checkpoints, points = store.checkpoints().survey(), iter(keys)
        while some := list(itertools.islice(points, _POINTS_AT_ONCE)):
            yield reductions(store, checkpoints, model, some, options)
            publisher.save()

    def take(keys: tuple[Key, ...], outcome: Any) -> None:
        replace_records(publisher, {keys: outcome})

    run_batches(store, model, batches(), take, where, gate)
    publisher.save()


def estimate_so_far(
    store: Store, points: Iterable[Key], workflow: Source | None, where: Mapping[str, Any]
) -> None:
    """Reduce unfinished points into `store.records`, in memory only. They stay incomplete."""
    model = find_model(store, workflow)
    with compute_on(**where) as place:
        jobs = reductions(store, store.checkpoints().survey(), model, points, {})
        records = by_point(gather(store, model, jobs, place))
    for key, record in records.items():
        store.records.put(key, replace(record, lengths={}))
    store.manifest = _with_results(store.manifest, model, records)


def _with_results(manifest: Manifest, model: Model, points: Iterable[Key]) -> Manifest:
    """A user's model may have gained results since the store was written."""
    results = dict(manifest.results)
    for key in points if manifest.code else ():
        p = model.at(manifest.values(manifest.point(key).along))
        results |= {name: labels(result) for name, result in model.results_at(p).items()}
    return replace(manifest, results=results)
