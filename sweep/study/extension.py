"""Adding workflows to a store's manifest, or refusing those that do not belong in it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sweep.errors import InputError
from sweep.store.manifest import Manifest, digest, update_of
from sweep.study.companies import flow_results, with_companies
from sweep.study.reduction import code_version
from sweep.study.same_model import with_model
from sweep.version import __version__
from sweep.workflow.definition import MAX_CHAINS, Workflow
from sweep.workflow.user_models import is_built_in

_NEW_STORE = "to change it, use a new store"
_OTHER_CELL = "another cell, or this one with its sites or bonds listed in another order"
_LONGEST_SHOWN = 40  # characters of a value in a message


def extended(
    old: Manifest | None, workflows: Sequence[Workflow], accept_code_change: bool
) -> Manifest:
    """The manifest of a store that also holds these workflows, as one run."""
    manifest = old or _empty(workflows)
    for workflow in workflows:
        manifest = with_model(manifest, workflow, accept_code_change)
        _check(manifest, workflow)
        manifest = _add(with_companies(manifest, workflow), workflow)
    if manifest.cells > MAX_CHAINS:
        raise InputError(
            f"grid: the store would span {manifest.cells:,} points, and the limit is {MAX_CHAINS:,}"
        )
    if old is None:
        study = manifest.model, manifest.code, manifest.trial, manifest.fixed, manifest.chunk
        manifest = replace(manifest, study=digest(study))
    run = [workflow.request for workflow in workflows]
    return replace(
        manifest,
        runs=[*(earlier for earlier in manifest.runs if earlier != run), run],
        results_code=code_version(workflows[0].model) if manifest.code else "",
        versions=_appended(manifest.versions, [__version__]),
    )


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


def _check(manifest: Manifest, workflow: Workflow) -> None:
    model = workflow.model
    if differing := sorted(manifest.axes.keys() ^ workflow.request.grid.keys()):
        has = "has it" if differing[0] in manifest.axes else "does not have it"
        raise InputError(f"{differing[0]}: the store {has} as an axis under [grid]; {_NEW_STORE}")
    for name, value in workflow.fixed.items():
        stored = manifest.fixed.get(name, model.parameters_for(workflow.fixed)[name].default)
        if stored is ... or json.dumps(stored) != json.dumps(value):
            shown = f"{stored!r}, not {value!r}"
            if max(len(repr(stored)), len(repr(value))) >= _LONGEST_SHOWN:
                is_cell = name == "lattice" and is_built_in(model)
                shown = _OTHER_CELL if is_cell else "another value"
            raise InputError(f"model.{name}: the store has {shown}; {_NEW_STORE}")
    for key in "measure_every", "snapshot_every":
        for size, every in getattr(workflow, key).items():
            if (stored := getattr(manifest, key).get(size, every)) != every:
                at = f" for {manifest.size} = {size}" if size else ""
                raise InputError(
                    f"run.{key}: the store has {stored or 'none'}{at}, not {every or 'none'}; "
                    f"{_NEW_STORE}"
                )


def _streams(workflow: Workflow) -> dict[str, int]:
    """The version of the sampler under each update."""
    model, first = workflow.model, workflow.fixed | next(workflow.request.points())
    points = [first | {"update": word} for word in workflow.request.grid.get("update", ())]
    return {update_of(values): model.stream_at(model.at(values)) for values in points or [first]}


def _add(manifest: Manifest, workflow: Workflow) -> Manifest:
    request, parameters = workflow.request, workflow.model.parameters_for(workflow.fixed)
    return replace(
        manifest,
        fixed=workflow.fixed,
        axes={
            name: _appended(values, request.grid[name]) for name, values in manifest.axes.items()
        },
        seeds=_appended(manifest.seeds, request.seeds),
        starts=_appended(manifest.starts, request.starts),
        measure_every=manifest.measure_every | workflow.measure_every,
        snapshot_every=manifest.snapshot_every | workflow.snapshot_every,
        streams=_streams(workflow) | manifest.streams,
        series=manifest.series
        | {
            name: labels(series) | {"dtype": series.dtype}
            for name, series in workflow.series.items()
            if not series.dims
        },
        results=manifest.results
        | {name: labels(result) for name, result in workflow.results.items()}
        | flow_results(workflow),
        labels={
            name: {k: v for k, v in labels(parameters[name]).items() if v} for name in manifest.axes
        },
    )


def labels(described: Any) -> dict[str, str]:
    """The long name and units of a result or parameter."""
    return {"long_name": described.long_name, "units": described.units}


def _appended(old: list[Any], more: list[Any]) -> list[Any]:
    return list(dict.fromkeys([*old, *more]))
