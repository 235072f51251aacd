"""Going through a store's samples again: on workers if there are many, else in this process."""

import contextlib
import functools
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import xarray as xr
from annotated_types import Ge

from sweep.errors import DamageError, InputError, SweepError
from sweep.execution.dispatch import Dispatcher
from sweep.execution.jobs import Failure, Job
from sweep.execution.where import Where, compute_on
from sweep.models.protocol import Model
from sweep.store import datasets
from sweep.store.checkpoints import stored_sweeps
from sweep.store.claim import Claim
from sweep.store.manifest import Key
from sweep.store.records import read_records
from sweep.store.store import Store
from sweep.study.context import Context, model_of
from sweep.study.extension import labels
from sweep.study.publisher import Publisher
from sweep.study.reduction import Reduce, code_version
from sweep.values import scalar, word
from sweep.workflow.definition import Source, Workflow

K = TypeVar("K", bound=Hashable)

_WORTH_A_CLUSTER = 5.0  # seconds of work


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
    opened = Store.open(store, with_records=False)
    model = find_model(opened, workflow)
    start = None if start is None else word("start", start, opened.manifest.starts)
    options: dict[str, Any] = {"start": start}
    if discard is not None:
        automatic = str(discard).lower() == "auto"
        options["discard"] = (
            None if automatic else scalar("discard", _number(discard), Annotated[int, Ge(0)])
        )
    with compute_on(**where) as place, Claim(opened.files) as claim:
        opened = Store.open(store, with_records=False)
        with contextlib.suppress(DamageError):
            opened.records = read_records(opened.files)
        jobs = _reductions(opened, model, opened.manifest.asks)
        records = gather(
            opened, model, {k: replace(job, **options) for k, job in jobs.items()}, place
        )
        publisher = Publisher(opened, claim)
        for key, record in records.items():
            before = opened.records.get(key)
            publisher.add(key, replace(record, goal=before.goal if before else ""))
        _learn_results(opened, model, records)
        publisher.describe()
        publisher.save()
        publisher.show()
    return datasets.results(opened)


def estimate_so_far(
    store: Store, points: Iterable[Key], workflow: Source | None, where: Mapping[str, Any]
) -> None:
    """Reduce unfinished points into `store.records`, in memory only. They stay incomplete."""
    model = find_model(store, workflow)
    with compute_on(**where) as place:
        records = gather(store, model, _reductions(store, model, points), place)
    store.records |= {key: replace(record, lengths={}) for key, record in records.items()}
    _learn_results(store, model, records)


def find_model(store: Store, workflow: Source | None) -> Model:
    """The store's model: built in, or the one that a workflow names."""
    return model_of(store, None if workflow is None else Workflow.load(workflow).model)


def gather(
    store: Store, model: Model, jobs: Mapping[K, Job], where: Where | None = None
) -> dict[K, Any]:
    """The results of jobs that only read."""
    where = where or Where()
    results: dict[K, Any] = {}

    def keep(key: K, outcome: Any, attempts: int = 5) -> None:
        if not isinstance(outcome, Failure):
            results[key] = outcome
        elif outcome.kind == "killed" and attempts:
            dispatcher.add(
                jobs[key], functools.partial(keep, key, attempts=attempts - 1), alone=True
            )
        else:
            kinds = {"damage": DamageError, "input": InputError}
            raise kinds.get(outcome.kind, SweepError)(outcome.message)

    large = where.chosen or sum(job.seconds for job in jobs.values()) > _WORTH_A_CLUSTER
    tasks = sum(len(job.parts()) or 1 for job in jobs.values())
    with where.pool(tasks) if large and jobs else contextlib.nullcontext() as pool:
        dispatcher = Dispatcher(Context.of(store, model), pool)
        for key, job in jobs.items():
            dispatcher.add(job, functools.partial(keep, key))
        dispatcher.drain()
    return {key: results[key] for key in jobs}


def _reductions(store: Store, model: Model, points: Iterable[Key]) -> dict[Key, Reduce]:
    manifest, on_disk, code = store.manifest, stored_sweeps(store.files), code_version(model)
    jobs = {}
    for key in points:
        point, ask = manifest.point(key), manifest.asks[key]
        names = [manifest.chain(point, chain) for chain in ask.lengths]
        lengths = {
            n: max(on_disk.get(n.index, 0) // point.every, store.known_length(key, n.key))
            for n in names
        }
        if chains := {name: length for name, length in lengths.items() if length}:
            jobs[key] = Reduce(point, chains, ask.discard, code)
    return jobs


def _learn_results(store: Store, model: Model, points: Iterable[Key]) -> None:
    """A user's model may have gained results since the store was written."""
    results = dict(store.manifest.results)
    for key in points:
        p = model.at(store.manifest.fixed | store.manifest.point(key).along)
        results |= {name: labels(result) for name, result in model.results_at(p).items()}
    store.manifest = replace(store.manifest, results=results)


def _number(given: int | str) -> float:
    return scalar("discard", given, float) if isinstance(given, str) else given
