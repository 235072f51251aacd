"""Results at any β, from the runs at other β."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import xarray as xr
from annotated_types import Ge

from sweep.analysis.curves import Line, lines
from sweep.analysis.reading_jobs import find_model
from sweep.errors import InputError
from sweep.execution.where import Where, compute_on
from sweep.models.protocol import Model
from sweep.statistics.scaling import error
from sweep.store import datasets
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.formulas import DerivedModel
from sweep.values import Positive, axis, tidy
from sweep.workflow.definition import Source

_THERMODYNAMICS = {
    "free_energy": {"long_name": "free energy per site", "units": "energy"},
    "entropy": {"long_name": "entropy per site", "units": "k_B"},
}
_UNDECLARED = "The model does not declare `sites` and `log_states`, which fix ln Z at beta = 0."


def reweight(
    store: str | os.PathLike[str],
    beta: Any = None,
    *,
    T: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Results and their errors at other β, by multiple-histogram reweighting of the `ok` points.

    Values are NaN where the runs do not support an answer; ``advice`` and a warning then say which
    runs to add. ``free_energy`` and ``entropy``, both per site, are given where overlapping runs
    lead back to β = 0, and ``entropy_advice`` says what is missing elsewhere. Neighbouring values
    share their samples, so their errors are strongly correlated.

    Parameters
    ----------
    store
        A path or URL.
    beta, T
        One of them: a number, a list, or a range as in a workflow.
    workflow
        Needed if the model is your own.
    **where
        ``client``, ``workers``, ``scheduler`` or ``cluster``, as for `run`.
    """
    if (betas := wanted_betas(beta, T)) is None:
        raise InputError("beta, T: give exactly one of them")
    require_histograms((opened := Store.open(store)).manifest)
    with compute_on(**where) as place:
        model = find_model(opened, workflow)
        found = reweighted(opened, model, betas, place)
    return warn_of_blind_spots(found)


def wanted_betas(beta: Any, T: Any) -> list[float] | None:
    """The values of β that either argument asks for; None if neither is given."""
    if beta is not None and T is not None:
        raise InputError("beta, T: give exactly one of them")
    if T is not None:
        beta = [tidy(1 / value) for value in axis("T", T, Positive)]
    return None if beta is None else axis("beta", beta, Annotated[float, Ge(0)])


def require_histograms(manifest: Manifest) -> None:
    if manifest.blocks:
        raise InputError(
            "a study with disorder cannot be reweighted: that takes a histogram of each "
            "realization, and only their means are kept; run the values of beta that you need"
        )


def warn_of_blind_spots(found: xr.Dataset) -> xr.Dataset:
    """To be called by a public function, on what it returns."""
    if advice := [text for text in found.advice.values.flat if text]:
        first, *others = dict.fromkeys(advice)
        more = " See `advice` for the rest." * bool(others)
        count = f"{len(advice):,} of {found.advice.size:,} points"
        warnings.warn(f"reweighting leaves NaN at {count}. {first}{more}", stacklevel=4)
    return found


def reweighted(
    store: Store, model: Model, betas: list[float], where: Where, keys: Iterable[Key] | None = None
) -> xr.Dataset:
    """The dataset of `reweight`, for the results that the manifest lists, from these points."""
    manifest, found = store.manifest, lines(store, model, np.array(betas), where, keys)
    others = {name: sorted(values) for name, values in manifest.axes.items() if name != "beta"}
    axes: dict[str, list[Any]] = {"beta": betas, **others}
    thermal = {name for line in found.values() for name in line.curves} or manifest.results
    labels = {name: x for name, x in manifest.results.items() if name in thermal}
    taken = manifest.results.keys() | axes.keys()  # a user's model may have an entropy of its own
    added = {} if isinstance(model, DerivedModel) else _THERMODYNAMICS
    added = {name: x for name, x in added.items() if name not in taken}
    shape, declared = tuple(map(len, axes.values())), model.sites and model.log_states
    numbers: Any = {name: np.full((2, *shape), np.nan) for name in labels | added}
    advice, entropy_advice = np.full((2, *shape), "", object)
    for at in np.ndindex(shape[1:]):
        line = found.get(tuple(x[k] for x, k in zip(others.values(), at, strict=True)), Line())
        curves = {name: x for name, x in line.thermodynamics.items() if name in added}
        curves |= {name: x for name, x in line.curves.items() if name in labels}
        for name, curve in curves.items():
            errors = error(curve.replicas)
            numbers[name][:, :, *at] = np.where(np.isnan(errors), np.nan, curve.replicas[0]), errors
        values = {name: numbers[name][0, :, *at] for name in curves if name in labels}
        advice[:, *at] = _advice(line, betas, values)
        entropy_advice[:, *at] = _entropy_advice(line, betas) if declared else _UNDECLARED

    variables, listed = dict[str, Any](), replace(manifest, results=labels | added)
    for name, pair in numbers.items():
        variables |= datasets.result_variables(listed, name, list(axes), pair)
    variables["advice"] = list(axes), advice, {"long_name": "why a result is NaN, and what to do"}
    if added:
        about = {"long_name": "why there is no entropy, and what to do"}
        variables["entropy_advice"] = list(axes), entropy_advice, about
    attributes = {k: v for k, v in datasets.attributes(manifest).items() if k != "beta"}
    attributes |= datasets.choices(store)
    return xr.Dataset(variables, datasets.coordinates(manifest, axes), attributes)


def _advice(line: Line, betas: list[float], values: Mapping[str, Any]) -> list[str]:
    def at(k: int) -> str:
        if not (line.answered and line.answered[k]):
            return line.coverage.advice(betas[k])
        lacking = ", ".join(name for name, along in values.items() if np.isnan(along[k]))
        return lacking and f"The runs nearby withhold {lacking}: see their own advice."

    return [at(k) for k in range(len(betas))]


def _entropy_advice(line: Line, betas: list[float]) -> list[str]:
    def at(k: int) -> str:
        if not (line.answered and line.answered[k]):
            return line.coverage.advice(betas[k])
        is_known = np.isfinite(line.thermodynamics["entropy"].replicas[0, k])
        return "" if is_known else line.coverage.advice_from_zero(betas[k])

    return [at(k) for k in range(len(betas))]
