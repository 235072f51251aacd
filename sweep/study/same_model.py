"""Whether a workflow's model is the one whose samples a store holds.

A user's model is known in two ways. The digest of its code and constants sees an edit that acts
only rarely, or at some points. Its trial chains see into libraries and into files that it reads.
The manifest's `trial` holds them, with the `series` as declared at the first trial's point, and
the digest of any functions without source as `compiled` by one version of `python`.
"""

import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.models.shapes import dimensions
from sweep.store.manifest import Manifest
from sweep.study.context import is_built_in
from sweep.study.trials import Trials, first_samples
from sweep.workflow.definition import Workflow
from sweep.workflow.fingerprint import Fingerprint, fingerprint

_NEW_STORE = "to change it, use a new store"
_TRIAL_SAMPLES = 16  # few enough that chaos does not blow up another CPU's rounding
_TOLERANCE = 1e-5  # of a series' largest value: well above the rounding of float32
_NOISE = 1e-12  # what is left of a quantity that should be 0


def with_model(manifest: Manifest, workflow: Workflow, accept_code_change: bool) -> Manifest:
    """The manifest with the identity of the workflow's model, or a refusal if that is another.

    A manifest without series is that of a new store, which takes any model.
    """
    model, is_new = workflow.model, not manifest.series
    if model.name != manifest.model or (not is_new and is_built_in(model) == bool(manifest.code)):
        raise InputError(
            f"model.name: the store holds '{manifest.model}', not this '{model.name}'; {_NEW_STORE}"
        )
    if is_built_in(model):
        return manifest
    trials, code = Trials(model), sampler_fingerprint(workflow)
    if not is_new:
        _check_series(manifest, workflow)
        change = _change(manifest, workflow, trials, code)
        if change is None and manifest.trial:
            return manifest
        if change and not accept_code_change:
            raise InputError(
                f"model: {change} since the store was written; use a new store or, if the samples "
                "are unaffected, --accept-code-change (accept_code_change=True)"
            )
    return replace(manifest, code=code.portable, trial=_record(workflow, trials, code))


def sampler_fingerprint(workflow: Workflow) -> Fingerprint:
    """Of all that decides what is stored. With arrays, that includes the binned observables."""
    model = workflow.model
    return fingerprint(
        (model.start, model.step, model.measure, model.advance, model.advance_bundle),
        model.series if callable(model.series) else None,
        model.observables if any(series.dims for series in workflow.series.values()) else None,
        {name: (known.default, known.dynamics) for name, known in model.parameters.items()},
    )


def _record(workflow: Workflow, trials: Trials, code: Fingerprint) -> dict[str, Any]:
    """Trials at two corners of the grid, both at its smallest size."""
    grid, starts, size = workflow.request.grid, workflow.request.starts, workflow.model.size
    first = {name: along[0] for name, along in grid.items()}
    last = {name: along[0 if name == size else -1] for name, along in grid.items()}
    chains = []
    for point, start in (first, starts[0]), (last, starts[-1]):
        arguments = first_samples, workflow.fixed | point, start, _TRIAL_SAMPLES
        # A model with random numbers of its own has no samples to be known by.
        if (found := trials.run(*arguments)) and _agree(found, trials.run(*arguments) or {}):
            chains.append({"point": point, "start": start, "series": found})
    return {
        "point": first,
        "series": _declared(workflow, first),
        "chains": chains,
        "python": sys.implementation.cache_tag,
        "compiled": code.compiled,
    }


def _declared(workflow: Workflow, point: dict[str, Any]) -> dict[str, str]:
    """Each series' dimensions at a point, with any lengths and coordinates, as text."""
    series = workflow.model.series_at(workflow.model.at(workflow.fixed | point))
    return {
        name: json.dumps({k: np.asarray(v).tolist() for k, v in dimensions(one.dims).items()})
        for name, one in series.items()
    }


def _check_series(manifest: Manifest, workflow: Workflow) -> None:
    """Refuse what would misread the stored samples."""
    scalars = {name: series for name, series in workflow.series.items() if not series.dims}
    if list(manifest.series) != list(scalars):
        raise InputError(
            f"model: the store has the series {', '.join(manifest.series)}; {_NEW_STORE}"
        )
    for name, series in scalars.items():
        if np.dtype(stored := manifest.series[name]["dtype"]) != np.dtype(series.dtype):
            raise InputError(f"model: the store has the series {name} as {stored}; {_NEW_STORE}")
    for name, dims in _declared(workflow, manifest.trial.get("point", {})).items():
        if manifest.trial.get("series", {}).get(name, "{}") != dims:
            raise InputError(f"model: the series {name} has other dims in the store; {_NEW_STORE}")


def _change(
    manifest: Manifest, workflow: Workflow, trials: Trials, code: Fingerprint
) -> str | None:
    """What has changed, if anything."""
    trial = manifest.trial
    for chain in trial.get("chains", ()):
        values = workflow.fixed | chain["point"]
        found = trials.run(first_samples, values, chain["start"], _TRIAL_SAMPLES)
        for name, series in (found or {}).items():
            if series["shape"] != list(chain["series"][name]["shape"]):
                raise InputError(f"model: the series {name} has another shape; {_NEW_STORE}")
        if found and not _agree(found, chain["series"]):
            return "its samples for the same seed have changed"
    same_python = trial.get("python") == sys.implementation.cache_tag
    if code.portable != manifest.code or (same_python and code.compiled != trial["compiled"]):
        return "its code or a constant has changed"
    return None


def _agree(a: dict[str, Any], b: dict[str, Any]) -> bool:
    """Whether two trials are the same up to rounding, as far as the shorter one goes."""
    if a.keys() != b.keys():
        return False
    for name in a:
        count = min(len(a[name]["samples"]), len(b[name]["samples"]))
        x, y = (np.array(one[name]["samples"][:count], float) for one in (a, b))
        if x.shape != y.shape or np.abs(x - y).max() > _TOLERANCE * np.abs(x).max() + _NOISE:
            return False
    return True
