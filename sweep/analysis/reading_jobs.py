"""Running jobs that read a store's samples: on workers if there are many, else in this process."""

import contextlib
import functools
from collections.abc import Hashable, Mapping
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


@sandbox.closing()
def gather(
    store: Store, model: Model, jobs: Mapping[K, Job], where: Where | None = None, gate: str = ""
) -> dict[K, Any]:
    """The results of jobs that read. To write as well, they need the `gate` of a claim."""
    where = where or Where()
    results: dict[K, Any] = {}

    def keep(key: K, outcome: Any) -> None:
        if not isinstance(outcome, Failure):
            results[key] = outcome
        else:
            kinds = {"damage": DamageError, "input": InputError}
            raise kinds.get(outcome.kind, SweepError)(outcome.message)

    large = where.chosen or sum(job.seconds for job in jobs.values()) > _WORTH_A_CLUSTER
    tasks = sum(len(job.parts()) or 1 for job in jobs.values())
    with where.pool(tasks) if large and jobs else contextlib.nullcontext() as pool:
        dispatcher = Dispatcher(replace(context_of(store, model), gate=gate), pool)
        for key, job in jobs.items():
            dispatcher.add(job, functools.partial(keep, key))
        dispatcher.drain()
    return {key: results[key] for key in jobs}
