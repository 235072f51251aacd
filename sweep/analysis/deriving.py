"""Any function of the means of any functions of the stored series, after the run."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis.formula_checks import with_formulas
from sweep.analysis.opening import chosen_values
from sweep.analysis.reading_jobs import find_model, gather
from sweep.analysis.reweighting import (
    require_histograms,
    reweighted,
    wanted_betas,
    warn_of_blind_spots,
)
from sweep.errors import InputError, KeywordError
from sweep.execution.where import Where, compute_on
from sweep.keywords import WHERE
from sweep.models.protocol import Model
from sweep.status import QUOTABLE
from sweep.store import datasets
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.coupled_reduction import reduction
from sweep.study.extension import labels
from sweep.study.formulas import DerivedModel, Observables
from sweep.study.stored_reductions import by_point
from sweep.workflow.definition import Source
from sweep.workflow.names import SUFFIXES
from sweep.workflow.printing import prints_to_stderr


@prints_to_stderr()
def derive(
    store: str | os.PathLike[str],
    results: Mapping[str, Any] | None = None,
    observables: Observables | None = None,
    beta: Any = None,
    *,
    T: Any = None,
    workflow: Source | None = None,
    **values: Any,
) -> xr.Dataset:
    """Results of your own, with the cut, errors, checks and status of the model's own results.

    The dataset is like that of `open_results`; or, given `beta` or `T`, like that of `reweight`.
    The store is only read.

    Parameters
    ----------
    results
        For each name, a function ``(mean, p)`` or a `Result`, as in a `Model`. ``mean`` has the
        means of the model's observables, of its series, and of your `observables`.
        By default, the mean of each of the latter.
    observables
        ``(series, p)`` maps arrays of samples to named arrays. ``series`` also has the model's own
        observables. A study with disorder keeps no samples, and so can have no new observables.
    store, beta, T, workflow
        As for `reweight`. To be reweighted, only results may use ``p.beta``, not observables.
    **values
        Values of axes to keep to, as in ``L=32``; and where to compute, as for `run`.
    """
    betas, opened = wanted_betas(beta, T), Store.open(store)
    values, where = split_keywords(opened.manifest, values)
    manifest, axes = opened.manifest, chosen_values(opened.manifest, opened.manifest.axes, values)
    if betas:
        require_histograms(manifest)
    with compute_on(**where) as place:
        keys, base = keys_within(manifest, axes), find_model(opened, workflow)
        if observables is not None:
            _require_samples(manifest, base)
        model = with_formulas(base, manifest, map(manifest.point, keys), results, observables)
        if model.formulas.inner_observables:
            _require_samples(manifest, base)
        reduce_in_memory(opened, model, keys, place)
        found = reweighted(opened, model, betas, place, keys) if betas else datasets.results(opened)
    inner = model.formulas.inner_results.items()
    names = {f"{x}{end}": f"{name}{end}" for name, x in inner for end in ("", *SUFFIXES)}
    found = found.rename({old: new for old, new in names.items() if old in found})
    found = found.sel({name: values[name] for name in axes if name in values})
    return warn_of_blind_spots(found) if betas else found.assign_attrs(datasets.choices(opened))


def split_keywords(
    manifest: Manifest, given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of axes, and the options for where to compute."""
    for name in sorted(given.keys() - {*manifest.axes, *manifest.fixed, *WHERE}):
        raise KeywordError(name, "the store has no such axis", [*manifest.axes, *WHERE])
    where = {name: value for name, value in given.items() if name in WHERE}
    return {name: value for name, value in given.items() if name not in where}, where


def _require_samples(manifest: Manifest, model: Model) -> None:
    if manifest.blocks:
        p = model.at(manifest.values(manifest.point(next(iter(manifest.requested))).along))
        known = ", ".join(model.means_at(p))
        raise InputError(f"a study with disorder keeps no samples, only the means of {known}")


def keys_within(manifest: Manifest, axes: Mapping[str, Sequence[Any]]) -> list[Key]:
    """The requested points that have these values."""
    chosen = [np.isin(along, axes[name]).tolist() for name, along in manifest.axes.items()]
    return [key for key in manifest.requested if all(map(operator.getitem, chosen, key))]


def reduce_in_memory(store: Store, model: DerivedModel, keys: Sequence[Key], where: Where) -> None:
    """Give the open store the formulas' results in place of its own. Nothing is written.

    A point that cannot be quoted stays so, and is not read.
    """
    manifest, jobs = store.manifest, {}
    stored = {key: store.records.get(key) for key in keys if store.status(key) in QUOTABLE}
    for key, record in stored.items():
        point = manifest.point(key)
        if record and (rungs := tuple(rung.key for rung in manifest.rungs(point))) not in jobs:
            jobs[rungs] = reduction(
                manifest, point, record.lengths, record.recipe, record.realizations
            )
    for key, new in by_point(gather(store, model, jobs, where)).items():
        if old := stored.get(key):
            store.records.put(key, replace(new, goal=old.goal, remark=old.remark))
    formulas = model.formulas
    named = {formulas.inner_results[name]: labels(x) for name, x in formulas.results.items()}
    store.manifest = replace(manifest, results=named)
