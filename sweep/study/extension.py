"""Adding workflows to a store's manifest, or refusing those that do not belong in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sweep.models.protocol import Model
from sweep.store.files import Files
from sweep.store.formats import Found
from sweep.store.identities import digest
from sweep.store.manifest import Manifest, update_of
from sweep.store.store import Store
from sweep.study.abandoned import without_abandoned
from sweep.study.companies import flow_results, with_companies
from sweep.study.freed import check_not_extended, check_same_results
from sweep.study.joining import check_settings, joined
from sweep.study.reduction import code_version
from sweep.study.same_model import with_model
from sweep.version import __version__
from sweep.workflow.definition import Workflow


def extended(
    old: Manifest | None, workflows: Sequence[Workflow], accept_code_change: bool
) -> Manifest:
    """The manifest of a store that also holds these workflows, as one run."""
    manifest = old or _empty(workflows)
    for workflow in workflows:
        manifest = with_model(manifest, workflow, accept_code_change)
        for part in workflow.parts:
            own = _alone(part)
            check_settings(manifest, own, workflow.model)
            manifest = joined(with_companies(manifest, part), own)
    if old is None:
        manifest = replace(manifest, study=study_digest(manifest))
    run = [part.request for workflow in workflows for part in workflow.parts]
    return replace(
        manifest,
        runs=[*(earlier for earlier in manifest.runs if earlier != run), run],
        results_code=code_version(workflows[0].model) if manifest.code else "",
        under_way="",
    )


def study_digest(manifest: Manifest) -> str:
    """What a new store's identities begin from."""
    return digest([manifest.model, manifest.code, manifest.trial, manifest.fixed, manifest.chunk])


def settled(files: Files, before: Found, manifest: Manifest, model: Model) -> Store:
    """An existing store under its `extended` manifest, less the requests that are abandoned."""
    check_same_results(before.manifest, model)
    store = Store(files, before).under(manifest)
    check_not_extended(store := store.under(without_abandoned(store)))
    return store


def _empty(workflows: Sequence[Workflow]) -> Manifest:
    first = workflows[0]
    longest = max(
        n // w.measure_every[size] // (8 if w.request.precision else 1)
        for w in workflows
        for size, n in w.request.max_sweeps.items()
    )
    # A checkpoint repeats the last chunk, so chunks should be short; but each is a file.
    chunk = min(max(2 ** (longest // 16).bit_length(), 2**14 if longest < 2**14 else 2**16), 2**20)
    chunk = min(chunk, 2**16) if first.swap_every else chunk  # a job holds one for every rung
    return Manifest(
        study="",
        model=first.model.name,
        code="",
        size=first.model.size,
        fixed=first.fixed,
        axes={name: [] for name in first.request.grid},
        chunk=chunk,
        in_temperature=first.in_temperature,
    )


def _streams(workflow: Workflow) -> dict[str, int]:
    """The version of the sampler under each update."""
    model, first = workflow.model, workflow.fixed | next(workflow.request.points())
    points = [first | {"update": word} for word in workflow.request.grid.get("update", ())]
    return {update_of(values): model.stream_at(model.at(values)) for values in points or [first]}


def _alone(workflow: Workflow) -> Manifest:
    """What one part of a workflow says of its store, as far as `joined` takes it."""
    model, request = workflow.model, workflow.request
    parameters, sizes = model.parameters_for(workflow.fixed), workflow.grids[0].sizes(model.size)
    return replace(
        _empty([workflow]),
        axes=request.grid,
        seeds=request.seeds,
        starts=request.starts,
        measure_every={size: workflow.measure_every[size] for size in sizes},
        snapshot_every={size: workflow.snapshot_every[size] for size in sizes},
        streams=_streams(workflow),
        series={
            name: labels(series) | {"dtype": series.dtype}
            for name, series in workflow.series.items()
            if not series.dims
        },
        results={name: labels(result) for name, result in workflow.results.items()}
        | flow_results(workflow),
        labels={
            name: {k: v for k, v in labels(parameters[name]).items() if v} for name in request.grid
        },
        versions=[__version__],
    )


def labels(described: Any) -> dict[str, str]:
    """The long name and units of a result or parameter."""
    return {"long_name": described.long_name, "units": described.units}
