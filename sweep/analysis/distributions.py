"""The distribution of any observable, with errors, at any β."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import xarray as xr
from annotated_types import Interval

from sweep.analysis.collecting import runs_by_line
from sweep.analysis.curves import Reweight, reweighted_runs
from sweep.analysis.deriving import keys_within, reduce_in_memory, split_keywords
from sweep.analysis.distribution_jobs import Binning, Count, CountReweighted, Outcome
from sweep.analysis.formula_checks import with_formulas
from sweep.analysis.opening import chosen_values
from sweep.analysis.reading_jobs import find_model, gather
from sweep.analysis.reweighting import wanted_betas, warn_of_blind_spots
from sweep.errors import InputError
from sweep.execution.where import Where, compute_on
from sweep.models.protocol import Model, mean_of
from sweep.statistics.coverage import Coverage
from sweep.store import datasets
from sweep.store.formats import Found
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.formulas import Observables
from sweep.values import axis, scalar
from sweep.workflow.definition import Source
from sweep.workflow.printing import prints_to_stderr

_BINS = 50
_MOST_BINS, _MOST_REWEIGHTED_BINS = 10_000, 250  # each of the latter takes a histogram of H
_MEAN = "the_mean"  # the one result, by which the observable is checked
_OWN_NAMES = ("density", "density_err", "width", "bin", "advice")


def histogram(
    store: str | os.PathLike[str],
    name: str,
    beta: Any = None,
    bins: Any = None,
    *,
    T: Any = None,
    reweight: bool = True,
    observables: Observables | None = None,
    workflow: Source | None = None,
    **values: Any,
) -> xr.Dataset:
    """The distribution of an observable: ``density`` and ``density_err`` over (*axes, ``bin``).

    Each point has its own bins. Their centres are the coordinate with the observable's name, and
    ``density`` times the coordinate ``width`` sums to 1 if the bins hold all samples. A point that
    cannot be trusted has NaN, and ``advice`` says why.

    Parameters
    ----------
    name
        One of the model's observables, such as ``"e"``, one of its series, or one of `observables`.
    beta, T
        Where to reweight to. By default, each run gives its own distribution.
    bins
        The most bins that there may be, by default 50; or a list of their edges. Given a number,
        the bins of a discrete observable hold whole levels.
    reweight
        False if `beta` or `T` only choose runs, which then give their own distributions.
    store, observables, workflow, **values
        As for `derive`.
    """
    betas, opened = wanted_betas(beta, T), Store.open(store)
    values, where = split_keywords(opened.manifest, values)
    if betas and not reweight:
        if len(betas) > 1:
            raise InputError("beta: without reweighting, choose one run or give no beta")
        values["beta"], betas = betas[0], None
    with compute_on(**where) as place:
        model = find_model(opened, workflow)
        axes = chosen_values(opened.manifest, opened.manifest.axes, values)
        found = distribution(opened, model, name, betas, bins, axes, place, observables)
    found = found.squeeze([_aside(n, name) for n in axes if n in values])
    return warn_of_blind_spots(found) if betas else found


@prints_to_stderr()
def distribution(
    store: Store,
    model: Model,
    name: str,
    betas: list[float] | None,
    bins: Any,
    axes: Mapping[str, list[Any]],
    where: Where,
    observables: Observables | None = None,
    most_samples: int | None = None,
) -> xr.Dataset:
    """The dataset of `histogram`, from the points that have these values of the `axes`."""
    manifest = store.manifest
    if manifest.blocks:
        raise InputError(
            "a study with disorder keeps no samples to count; open_arrays has the distribution "
            "of the overlap, and open_realizations each realization's means"
        )
    if not isinstance(name, str):
        raise InputError(f'name: expected that of an observable, such as "e", not {name!r}')
    bins = _checked(bins, _MOST_REWEIGHTED_BINS if betas else _MOST_BINS)
    keys = keys_within(manifest, axes)
    points, results = map(manifest.point, keys), {_MEAN: mean_of(name, name)}
    try:
        model = with_formulas(model, manifest, points, results, observables)
    except InputError as error:
        raise InputError(str(error).replace(f"the result '{_MEAN}'", "name")) from None
    if inner := model.formulas.inner_observables.get(name):  # the stored checks have not seen it
        store = Store(store.files, Found(store.format, manifest))
        reduce_in_memory(store, model, keys, where)
    binning = Binning(inner or name, bins, most_samples)
    if betas:
        axes = {"beta": betas} | {n: along for n, along in axes.items() if n != "beta"}
        outcomes = _reweighted(store, model, keys, betas, binning, where)
    else:
        outcomes = _own(store, model, keys, binning, where)
    found = _dataset(manifest, name, axes, outcomes, Coverage().advice(0) * bool(betas))
    if betas:
        found.attrs.pop("beta", None)
    return found.assign_attrs(datasets.choices(store))


def _checked(bins: Any, most: int) -> Any:
    if bins is None or np.isscalar(bins):
        return scalar(
            "bins", _BINS if bins is None else bins, Annotated[int, Interval(ge=1, le=most)]
        )
    if not 1 < len(edges := axis("bins", bins, float)) <= most + 1:
        raise InputError(f"bins: give 2 to {most + 1:,} different edges")
    return np.array(edges)


def _own(
    store: Store, model: Model, keys: Sequence[Key], binning: Binning, where: Where
) -> dict[tuple[Any, ...], Outcome]:
    """By the values of the axes."""
    manifest, lines = store.manifest, runs_by_line(store, keys).values()
    runs = (one for line in lines for one in line.within(binning.most_samples).points)
    jobs = {one.point.key: Count(one, binning) for one in runs}
    found: dict[Key, Outcome] = gather(store, model, jobs, where)
    for key in set(keys) - set(jobs):
        record, status = store.records.get(key), store.status(key)
        advice = record.advice if record and status != "incomplete" else ""
        found[key] = f"The point is {status}. {advice}".strip()
    return {tuple(manifest.point(key).along.values()): one for key, one in found.items()}


def _reweighted(
    store: Store,
    model: Model,
    keys: Sequence[Key],
    betas: list[float],
    binning: Binning,
    where: Where,
) -> dict[tuple[Any, ...], Outcome]:
    """By β, and then the values of the other axes."""
    jobs = {
        others: CountReweighted(
            Reweight(
                runs.within(binning.most_samples), np.array(betas), store.manifest.in_temperature
            ),
            binning,
        )
        for others, runs in reweighted_runs(store, model, keys).items()
    }
    return {
        (beta, *others): one
        for others, along in gather(store, model, jobs, where).items()
        for beta, one in zip(betas, along, strict=True)
    }


def _aside(axis_name: str, name: str) -> str:
    """An axis gives way to the dataset's own names, as the density of a gas must."""
    return f"{axis_name}_axis" if axis_name in (*_OWN_NAMES, name) else axis_name


def _dataset(
    manifest: Manifest,
    name: str,
    axes: Mapping[str, list[Any]],
    outcomes: Mapping[tuple[Any, ...], Outcome],
    otherwise: str,
) -> xr.Dataset:
    shape = tuple(map(len, axes.values()))
    count = max((len(x.centre) for x in outcomes.values() if not isinstance(x, str)), default=1)
    numbers: Any = np.full((4, *shape, count), np.nan)
    advice = np.full(shape, "", object)
    for at in np.ndindex(shape):
        one = outcomes.get(tuple(map(operator.getitem, axes.values(), at)), otherwise)
        if isinstance(one, str):
            advice[at] = one
        else:
            numbers[:, *at, : len(one.centre)] = one
    found = xr.Dataset(None, datasets.coordinates(manifest, axes), datasets.attributes(manifest))
    found = found.rename({n: _aside(n, name) for n in axes})
    dims, (centre, width, density, error) = [*(_aside(n, name) for n in axes), "bin"], numbers
    what = f"probability density of {name}"
    found["density"] = dims, density, {"long_name": what}
    found["density_err"] = dims, error, {"long_name": f"standard error of the {what}"}
    found["advice"] = dims[:-1], advice, {"long_name": "why there is none, and what to do"}
    centres = f"{name}_centre" if name in _OWN_NAMES else name
    return found.assign_coords(
        {
            centres: (dims, centre, {"long_name": name}),
            "width": (dims, width, {"long_name": "width"}),
        }
    )
