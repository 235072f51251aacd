"""Running jobs that read a store's samples: on workers if there are many, else in this process."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from sweep.errors import DamageError, InputError, SweepError
from sweep.execution import sandbox
from sweep.execution.dispatch import Dispatcher
from sweep.execution.jobs import Failure, Job
from sweep.execution.where import Where
from sweep.models.protocol import Model
from sweep.store.store import Store
from sweep.study.context import model_of
from sweep.study.formulas import context_of
from sweep.study.replay import check_by_replay
from sweep.study.same_model import check_readable
from sweep.workflow.definition import Source, Workflow
from sweep.workflow.user_models import is_built_in

K = TypeVar("K", bound=Hashable)
_WORTH_A_CLUSTER = 5.0  # seconds of work


@sandbox.closing()
def find_model(store: Store, workflow: Source | None) -> Model:
    """The store's model: built in, or the one that a workflow names."""
    loaded = None if workflow is None else Workflow.load(workflow)
    model = model_of(store, loaded.model if loaded else None)
    check_by_replay(store, model, accept_code_change=False)
    if loaded and not is_built_in(model):
        check_readable(store.manifest, loaded)
    return model


def gather(
    store: Store, model: Model, jobs: Mapping[K, Job], where: Where | None = None
) -> dict[K, Any]:
    """The results of jobs that only read."""
    results: dict[K, Any] = {}
    run_batches(store, model, [jobs], results.__setitem__, where or Where())
    return {key: results[key] for key in jobs}


@sandbox.closing()
def run_batches(
    store: Store,
    model: Model,
    batches: Iterable[Mapping[K, Job]],
    take: Callable[[K, Any], None],
    where: Where,
    gate: str = "",
) -> None:
    """Run jobs on one pool, and `take` each result. To write, they need the `gate` of a claim.

    A batch is drawn only when the one before it is running out, which bounds the client's memory.
    """
    batches, unfinished = filter(None, batches), 0

    def add(jobs: Mapping[K, Job]) -> None:
        nonlocal unfinished
        unfinished += len(jobs)
        for key, job in jobs.items():
            dispatcher.add(job, functools.partial(finish, key))

    def finish(key: K, outcome: Any) -> None:
        nonlocal unfinished
        unfinished -= 1
        if isinstance(outcome, Failure):
            kinds = {"damage": DamageError, "input": InputError}
            raise kinds.get(outcome.kind, SweepError)(outcome.message)
        take(key, outcome)

    first = {key: job for jobs in itertools.islice(batches, 2) for key, job in jobs.items()}
    large = where.chosen or sum(job.seconds for job in first.values()) > _WORTH_A_CLUSTER
    tasks, low = sum(len(job.parts()) or 1 for job in first.values()), len(first) // 2
    with where.pool(tasks) if large and first else contextlib.nullcontext() as pool:
        dispatcher = Dispatcher(replace(context_of(store, model), gate=gate), pool)
        add(first)
        dispatcher.drain(lambda: add(next(batches, {})) if unfinished <= low else None)
