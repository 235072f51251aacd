"""Running workflows."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sweep.errors import InputError, SweepError
from sweep.execution.dispatch import Dispatcher
from sweep.execution.where import Where, compute_on
from sweep.store import formats
from sweep.store.claim import Claim
from sweep.store.files import files_at
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.study.driver import Driver
from sweep.study.plan import Plan, make_plan
from sweep.study.point_plans import task_seconds
from sweep.study.progress import Reporter
from sweep.study.publisher import Publisher
from sweep.workflow.definition import Source, Workflow

if TYPE_CHECKING:
    import xarray as xr

Location = str | os.PathLike[str]


def run(
    workflow: Source | Sequence[Source],
    store: Location | None = None,
    client: Any = None,
    workers: int | None = None,
    *,
    scheduler: str | None = None,
    cluster: Location | None = None,
    accept_code_change: bool = False,
    progress: bool = True,
) -> "xr.Dataset":
    """Run a workflow's chains, as far as the store does not hold them yet, and reduce them.

    Parameters
    ----------
    workflow
        A TOML file's path, a dict of the same shape, or a `Workflow`; or a list of them that
        fill one store.
    store
        A path or URL, in place of the workflow's own.
    client, workers, scheduler, cluster
        Where to compute: a Dask client, a number of local processes, a scheduler's address, or
        a cluster file. By default, one local process for each usable core.
    accept_code_change
        Go on with a user's model whose code has changed in a way that leaves its samples alone.
    progress
        Show the plan and the progress on standard error.

    Returns
    -------
    xarray.Dataset
        The results at the points asked for, from all their stored samples.
    """
    workflows, location = _one_store(workflow, store)
    with compute_on(client, workers, scheduler, cluster) as where:
        return execute(make_plan(workflows, location, accept_code_change), where, progress)


def plan(
    workflow: Source | Sequence[Source],
    store: Location | None = None,
    *,
    accept_code_change: bool = False,
) -> Plan:
    """Count the chains, CPU time and bytes that `run` would take, without writing anything."""
    return make_plan(*_one_store(workflow, store), accept_code_change)


def by_store(sources: Sequence[Source], store: Location | None) -> dict[str, list[Workflow]]:
    """Load workflows, and group them by the store that they fill."""
    groups = defaultdict(list)
    for workflow in map(Workflow.load, sources):
        groups[files_at(workflow.store if store is None else store).location].append(workflow)
    return groups


def _one_store(given: Any, store: Location | None) -> tuple[list[Workflow], str]:
    groups = by_store(given if isinstance(given, list | tuple) else [given], store)
    if len(groups) != 1:
        raise InputError("store: the workflows of one call must share a store; give store=")
    location, workflows = groups.popitem()
    return workflows, location


def execute(plan: Plan, where: Where, progress: bool = True) -> "xr.Dataset":
    """Carry a plan out, and return the results that it asks for."""
    reporter = Reporter(plan.points, progress)
    reporter.say(repr(plan))
    planned = Store(plan.files, formats.Found(formats.FORMAT, plan.manifest))
    context = Context.of(planned, plan.model)
    try:
        with where.pool(plan.chains) as pool, Claim(plan.files) as claim, reporter:
            if formats.read_manifest(plan.files) != plan.before:
                raise SweepError(f"{plan.files.location} is busy: another run has just changed it")
            publisher = Publisher(claim.files, plan.before, plan.manifest)
            if plan.mixed:
                publisher.store.remove_stray_chunks()
            limit = min(workflow.checkpoint_seconds for workflow in plan.workflows)
            expected = plan.most_cpu_seconds / max(pool.tend(), 1)
            dispatcher = Dispatcher(
                replace(context, gate=claim.gate), pool, task_seconds(expected, limit)
            )
            try:
                Driver(plan, dispatcher, publisher, reporter).run()
            except BaseException as error:
                with contextlib.suppress(OSError, SweepError):
                    publisher.save()
                    if isinstance(error, Exception):
                        publisher.show()
                raise
            publisher.save()
            publisher.show()
    except OSError as error:
        raise SweepError(
            f"cannot write to {plan.files.location}: {error.strerror or error}"
        ) from None
    except KeyboardInterrupt:
        reporter.say("Stopped. What is done is stored: run the same again to go on.")
        raise

    from sweep.store.datasets import results

    requests = [workflow.request for workflow in plan.workflows]
    asked = {
        name: sorted({v for r in requests for v in r.grid[name]}) for name in plan.manifest.axes
    }
    return results(publisher.store).sel(asked)
