"""The critical point and its exponents, from the reweighted curves of several sizes."""

import itertools
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis.curves import Others, curves
from sweep.analysis.reading_jobs import find_model
from sweep.errors import InputError
from sweep.execution.where import compute_on
from sweep.statistics import scaling
from sweep.statistics.binning import Floats
from sweep.statistics.scaling import Curve
from sweep.store import datasets
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.threads import one_blas_thread
from sweep.workflow.definition import Source

BY_PAIR = {
    "beta": "β at which the Binder cumulants cross",
    "binder": "Binder cumulant at the crossing",
    "nu": "ν from the quotient of the slopes",
    "gamma_over_nu": "γ/ν from the quotient of the susceptibilities",
}
BY_SIZE = {
    "susceptibility_peak_beta": "β of the susceptibility's peak",
    "susceptibility_peak": "height of the susceptibility's peak",
    "specific_heat_peak_beta": "β of the specific heat's peak",
    "specific_heat_peak": "height of the specific heat's peak",
}


def critical(
    store: str | os.PathLike[str], *, workflow: Source | None = None, **where: Any
) -> xr.Dataset:
    """Binder crossings, exponents, the peaks of χ and C, and β_c extrapolated to infinite size.

    Along ``L`` it holds the peaks of that size, and the crossing with the next size, ``next_L``.
    ``beta_c_err`` combines ``beta_c_stat`` with ``beta_c_drift``, the doubt about the drift with
    size. Whatever cannot be found is NaN, and ``advice`` or ``beta_c_advice`` says why.
    The arguments are those of `reweight`.
    """
    opened = Store.open(store)
    model, manifest = find_model(opened, workflow), opened.manifest
    if reason := obstacle(manifest):
        raise InputError(reason)
    with compute_on(**where) as place:
        found = from_curves(manifest, curves(opened, model, None, place))
    return found.assign_attrs(datasets.choices(opened))


def crossings(
    store: str | os.PathLike[str], *, workflow: Source | None = None, **where: Any
) -> xr.Dataset:
    """Where the Binder cumulants of successive sizes cross, along ``L``, the smaller of each pair.

    It holds ``beta``, ``binder``, ``nu`` and ``gamma_over_nu``, each with its ``_err``. A pair
    without a crossing has NaN, and a warning says why. The arguments are those of `reweight`.
    """
    found = critical(store, workflow=workflow, **where)
    pairs = found.isel({found.attrs["size"]: slice(-1)})
    for advice in filter(None, pairs.advice.values.ravel()):
        warnings.warn(advice, stacklevel=2)
    return pairs[[*(name + end for name in BY_PAIR for end in ("", "_err")), "advice"]]


def obstacle(manifest: Manifest) -> str:
    """Why a store can have no crossings, if it cannot."""
    if "binder" not in manifest.results:
        return f"crossings need the result 'binder', which the model '{manifest.model}' lacks"
    if len(manifest.axes.get(manifest.size, ())) < 2:
        return f"crossings need at least two values of {manifest.size}"
    return ""


def order_parameter(by_result: Mapping[str, Any]) -> str:
    """The prefix of the results that belong to the order parameter."""
    return "staggered_" if "staggered_binder" in by_result else ""


@one_blas_thread()
def from_curves(manifest: Manifest, found: Mapping[Others, Mapping[str, Curve]]) -> xr.Dataset:
    """The dataset of `critical`."""
    size, axes = manifest.size, {n: sorted(v) for n, v in manifest.axes.items() if n != "beta"}
    outer: dict[str, Any] = {name: values for name, values in axes.items() if name != size}
    sizes: list[Any] = axes[size]
    shape = tuple(map(len, outer.values()))
    numbers = {name: np.full((2, *shape, len(sizes)), np.nan) for name in BY_PAIR | BY_SIZE}
    advice, limit_advice = np.full((*shape, len(sizes)), "", object), np.full(shape, "", object)
    limits = np.full((3, *shape), np.nan)
    for at in np.ndindex(shape):
        fixed = {name: values[k] for (name, values), k in zip(outer.items(), at, strict=True)}
        by_size = {L: found.get(tuple((fixed | {size: L})[n] for n in axes), {}) for L in sizes}
        replicas, advice[at] = _analyse(size, by_size)
        for k, L in enumerate(sizes):
            for name, values in replicas[L].items():
                numbers[name][:, *at, k] = values[0], scaling.error(values)
        limits[:, *at], limit_advice[at] = _limit(replicas)

    variables: dict[str, Any] = {}
    for name, text in (BY_PAIR | BY_SIZE).items():
        variables[name] = (*outer, size), numbers[name][0], {"long_name": text}
        variables[f"{name}_err"] = (
            (*outer, size),
            numbers[name][1],
            {"long_name": f"error of {text}"},
        )
    variables["advice"] = (*outer, size), advice
    for name, values in {
        "beta_c": limits[0],
        "beta_c_err": np.hypot(limits[1], limits[2]),
        "beta_c_stat": limits[1],
        "beta_c_drift": limits[2],
        "beta_c_advice": limit_advice,
    }.items():
        variables[name] = tuple(outer), values
    coordinates = datasets.coordinates(manifest, axes) | {f"next_{size}": (size, [*sizes[1:], 0])}
    attributes = {k: v for k, v in datasets.attributes(manifest).items() if k != "beta"}
    return xr.Dataset(variables, coordinates, attributes | {"size": size})


def _analyse(
    size: str, by_size: Mapping[Any, Mapping[str, Curve]]
) -> tuple[dict[Any, dict[str, Floats]], list[str]]:
    """The replicas of all that can be found at each size, and advice where there is no crossing."""
    replicas = {L: _peaks(by_result) for L, by_result in by_size.items()}
    advice = []
    for (small, first), (large, second) in itertools.pairwise(by_size.items()):
        if not (first and second):
            advice.append(f"No point of {size} = {large if first else small} is ok: run it longer.")
        elif pair := _crossing(first, second, large / small):
            replicas[small] |= pair
            advice.append("")
        else:
            advice.append(
                f"There is no clear crossing of {size} = {small} and {large} where both have ok "
                "points: move or widen the window of beta, add points, or run longer."
            )
    return replicas, [*advice, ""]


def _peaks(by_result: Mapping[str, Curve]) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for name, prefix in ("susceptibility", order_parameter(by_result)), ("specific_heat", ""):
        curve = by_result.get(prefix + name)
        if curve and (beta := scaling.peak(curve)) is not None:
            found |= {f"{name}_peak_beta": beta, f"{name}_peak": curve(beta[:, None])[:, 0]}
    return found


def _crossing(
    small: Mapping[str, Curve], large: Mapping[str, Curve], ratio: float
) -> dict[str, Floats]:
    binder, susceptibility = (
        order_parameter(small) + name for name in ("binder", "susceptibility")
    )
    if (beta := scaling.crossing(small[binder], large[binder])) is None:
        return {}
    at = beta[:, None]

    def exponent(name: str, derivative: int) -> Floats:
        with np.errstate(all="ignore"):
            quotient = large[name](at, derivative) / small[name](at, derivative)
            return np.asarray(np.log(quotient[:, 0]) / np.log(ratio))

    found = {"beta": beta, "binder": small[binder](at)[:, 0], "nu": 1 / exponent(binder, 1)}
    return found | (
        {"gamma_over_nu": exponent(susceptibility, 0)} if susceptibility in small else {}
    )


def _limit(replicas: Mapping[Any, Mapping[str, Floats]]) -> tuple[tuple[float, float, float], str]:
    pairs = [pair for pair in itertools.pairwise(replicas) if "beta" in replicas[pair[0]]]
    if len(pairs) < 2 or not (nu := replicas[pairs[-1][0]]["nu"][0]) > 0:
        return (np.nan,) * 3, "To extrapolate beta_c takes two crossings, so three sizes."
    return scaling.extrapolate(pairs, np.stack([replicas[L]["beta"] for L, _ in pairs], 1), nu), ""
