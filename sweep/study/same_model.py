"""Whether a workflow's model is the one whose samples a store holds.

A user's model is known in two ways. The digest of its code and constants sees an edit that acts
only rarely, or at some points. Its trial chains see into libraries and into files that it reads.
The manifest's `code` is that digest, and its `trial` has these entries:

- `chains`: each trial's point, start and samples;
- `series`: their dimensions, as declared at one `point`;
- `binned`: the digest of the observables, if the store has bins of them;
- `compiled`: that of any functions without source, which holds only under one `python`.
"""

import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.models.protocol import Model
from sweep.models.shapes import dimensions
from sweep.store.manifest import Manifest
from sweep.study.trials import TRIAL_SAMPLES, Trials, agree, first_samples
from sweep.workflow.definition import Workflow
from sweep.workflow.fingerprint import Fingerprint, fingerprint
from sweep.workflow.user_models import is_built_in

_NEW_STORE = "to change it, use a new store"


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
        # A store of version 0.1.0 has no trial. `check_by_replay` vouches for it.
        if manifest.trial and not (change := _change(manifest, workflow, trials, code)):
            return manifest
        if manifest.trial and not accept_code_change:
            raise changed(f"{change} since the store was written")
    return replace(manifest, code=code.portable, trial=_record(workflow.parts[0], trials, code))


def changed(reason: str) -> InputError:
    """The refusal of a model that may not be the store's."""
    return InputError(
        f"model: {reason}; use a new store or, if the samples are unaffected, "
        "run it with --accept-code-change (accept_code_change=True)"
    )


def check_readable(manifest: Manifest, workflow: Workflow) -> None:
    """Refuse to read a store's samples or bins with a model that would have made others."""
    model, trial = workflow.model, manifest.trial
    if (binned := trial.get("binned")) and binned != _observables_digest(model):
        raise InputError(
            "model: its observables have changed, and the store has only bins of the old ones; "
            "put them back, or use a new store"
        )
    if not trial or sampler_fingerprint(workflow).portable == manifest.code:
        return
    trials = Trials(model)
    for chain in trial["chains"]:
        values = manifest.values(chain["point"])
        found = trials.run(first_samples, values, chain["start"], TRIAL_SAMPLES)
        if found and not agree(found, chain["series"]):
            raise InputError(
                "model: its samples for the same seed are not the store's; "
                "name the code that wrote the store"
            )


def _observables_digest(model: Model) -> str:
    return fingerprint(model.observables).portable


def _has_arrays(workflow: Workflow) -> bool:
    return any(series.dims for series in workflow.series.values())


def sampler_fingerprint(workflow: Workflow) -> Fingerprint:
    """Of all that decides what is stored. With arrays, that includes the binned observables."""
    model = workflow.model
    # Disorder keeps the sums of observables in place of samples, and tempering swaps by H.
    disorder = model.disorder, model.measure_pair, model.pair_series, model.observables
    return fingerprint(
        disorder if model.disorder else None,
        model.hamiltonian if workflow.swap_every else None,
        (model.start, model.step, model.measure, model.advance, model.advance_bundle),
        model.series if callable(model.series) else None,
        model.observables if _has_arrays(workflow) else None,
        {name: (known.default, known.dynamics) for name, known in model.parameters.items()},
    )


def _record(workflow: Workflow, trials: Trials, code: Fingerprint) -> dict[str, Any]:
    """Trials at two corners of the grid, both at its smallest size."""
    grid, starts, size = workflow.request.grid, workflow.request.starts, workflow.model.size
    # The size may be dropped, and come back with another update.
    update = {name: value for name, value in workflow.fixed.items() if name == "update"}
    first = update | {name: along[0] for name, along in grid.items()}
    last = update | {name: along[0 if name == size else -1] for name, along in grid.items()}
    chains, keeps_bins = [], _has_arrays(workflow) or workflow.model.disorder
    for point, start in (first, starts[0]), (last, starts[-1]):
        arguments = first_samples, workflow.fixed | point, start, TRIAL_SAMPLES
        # A model with random numbers of its own has no samples to be known by.
        if (found := trials.run(*arguments)) and agree(found, trials.run(*arguments) or {}):
            chains.append({"point": point, "start": start, "series": found})
    return {
        "point": first,
        "series": _declared(workflow.model, workflow.fixed | first),
        "chains": chains,
        "binned": _observables_digest(workflow.model) if keeps_bins else "",
        "python": sys.implementation.cache_tag,
        "compiled": code.compiled,
    }


def _declared(model: Model, values: dict[str, Any]) -> dict[str, str]:
    """Each series' type and dimensions at a point, as text, with any lengths and coordinates."""
    series = model.series_at(model.at(values))
    return {
        name: json.dumps(
            [np.dtype(one.dtype).name]
            + [(dim, np.asarray(given).tolist()) for dim, given in dimensions(one.dims).items()]
        )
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
        if np.dtype(dtype := manifest.series[name]["dtype"]) != np.dtype(series.dtype):
            raise InputError(f"model: the store has the series {name} as {dtype}; {_NEW_STORE}")
    if manifest.trial:
        stored = manifest.trial["series"]
        found = _declared(workflow.model, manifest.values(manifest.trial["point"]))
        differing = [name for name in stored | found if stored.get(name) != found.get(name)]
    else:
        differing = [name for name in workflow.series if name not in scalars]
    if differing:
        raise InputError(
            f"model: the store does not have the series {differing[0]} in this form; {_NEW_STORE}"
        )


def _change(
    manifest: Manifest, workflow: Workflow, trials: Trials, code: Fingerprint
) -> str | None:
    """What has changed, if anything."""
    trial = manifest.trial
    for chain in trial["chains"]:
        values = manifest.values(chain["point"])
        found = trials.run(first_samples, values, chain["start"], TRIAL_SAMPLES)
        for name, series in (found or {}).items():
            if series["shape"] != list(chain["series"][name]["shape"]):
                raise InputError(f"model: the series {name} has another shape; {_NEW_STORE}")
        if found and not agree(found, chain["series"]):
            return "its samples for the same seed have changed"
    same_python = trial["python"] == sys.implementation.cache_tag
    if code.portable != manifest.code or (same_python and code.compiled != trial["compiled"]):
        return "its code or a constant has changed"
    return None
