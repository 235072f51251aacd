"""The critical point and its exponents, from the curves of several sizes."""

import itertools
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from sweep.analysis.crossed import Crossed, choose, order_parameter
from sweep.analysis.curves import Line, Others, lines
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
from sweep.values import axis
from sweep.workflow.definition import Source

BY_SIZE = {
    "susceptibility_peak_beta": "β of the susceptibility's peak",
    "susceptibility_peak": "height of the susceptibility's peak",
    "specific_heat_peak_beta": "β of the specific heat's peak",
    "specific_heat_peak": "height of the specific heat's peak",
}
# With half the points, a spline's slope is 8 times as far off, and its value 16 times. So a change
# of this many errors means that the spline through all points is off by about half an error.
_ROUGH_ERRORS = 4

BySize = Mapping[Any, Mapping[str, Curve]]


def critical(
    store: str | os.PathLike[str],
    of: str | None = None,
    *,
    L: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Crossings, exponents, the peaks of χ and C, and β_c extrapolated to infinite size.

    Along ``L`` it holds the peaks of that size, and the crossing with the next size, ``next_L``.
    ``beta_c_err`` combines ``beta_c_stat`` with ``beta_c_drift``, the doubt about the drift with
    size. Whatever cannot be found is NaN, and ``advice`` or ``beta_c_advice`` says why.

    Parameters
    ----------
    of
        What crosses: ``"binder"``, ``"xi"``, ``"q_binder"`` or ``"q_xi"``. A length is divided by
        L. By default it is ``"binder"``; for a glass, ``"q_xi"`` if measured, else ``"q_binder"``.
    L
        The sizes to use, as in ``L=[4, 8]``; by default all.
    store, workflow, **where
        As for `reweight`.
    """
    opened = Store.open(store)
    model, manifest = find_model(opened, workflow), opened.manifest
    crossed, sizes = choose(manifest, model, of), sizes_of(manifest, L)
    with compute_on(**where) as place:
        found = from_curves(manifest, crossed, sizes, lines(opened, model, None, place))
    return found.assign_attrs(datasets.choices(opened))


def crossings(
    store: str | os.PathLike[str],
    of: str | None = None,
    *,
    L: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Where the curves of successive sizes cross, along ``L``, the smaller of each pair.

    It holds ``beta``, ``T``, the value there (such as ``binder`` or ``q_xi_over_L``), ``nu`` and,
    but for an overlap, ``gamma_over_nu``, each with its ``_err``. A pair without a crossing has
    NaN, and a warning says why. The arguments are those of `critical`.
    """
    found = critical(store, of, L=L, workflow=workflow, **where)
    pairs = found.isel({found.attrs["size"]: slice(-1)})
    for advice in filter(None, pairs.advice.values.ravel()):
        warnings.warn(advice, stacklevel=2)
    names = by_pair(Crossed(found.attrs["of"]))
    return pairs[[*(name + end for name in names for end in ("", "_err")), "advice"]]


def by_pair(crossed: Crossed) -> dict[str, str]:
    """What is found for each pair of sizes, with its long name."""
    found = {
        "beta": "β at the crossing",
        "T": "temperature at the crossing",
        crossed.variable: f"{crossed.long_name} at the crossing",
        "nu": "ν from the quotient of the slopes",
    }
    if not crossed.of_overlap:
        found["gamma_over_nu"] = "γ/ν from the quotient of the susceptibilities"
    return found


def sizes_of(manifest: Manifest, chosen: Any = None) -> list[Any]:
    """The sizes to cross: the chosen ones, or all."""
    sizes = sorted(manifest.axes.get(manifest.size, ()))
    if chosen is not None:
        for size in set(chosen := axis("L", chosen, float)) - set(sizes):
            raise InputError(f"L: the store has no size {size:g}")
        sizes = [size for size in sizes if size in chosen]
    if len(sizes) < 2:
        raise InputError(f"crossings need at least two values of {manifest.size}")
    if manifest.blocks and len(manifest.axes.get("beta", ())) < scaling.SPLINE_POINTS:
        raise InputError(f"with disorder, crossings need {scaling.SPLINE_POINTS} values of beta")
    return sizes


@one_blas_thread()
def from_curves(
    manifest: Manifest,
    crossed: Crossed,
    sizes: list[Any],
    found: Mapping[Others, Line],
) -> xr.Dataset:
    """The dataset of `critical`."""
    size, axes = manifest.size, {n: sorted(v) for n, v in manifest.axes.items() if n != "beta"}
    outer: dict[str, Any] = {name: values for name, values in axes.items() if name != size}
    axes[size], long_names = sizes, by_pair(crossed) | BY_SIZE
    omegas = scaling.OMEGAS_WITH_DISORDER if manifest.blocks else scaling.OMEGAS
    shape = tuple(map(len, outer.values()))
    numbers = {name: np.full((2, *shape, len(sizes)), np.nan) for name in long_names}
    advice, limit_advice = np.full((*shape, len(sizes)), "", object), np.full(shape, "", object)
    limits = np.full((3, *shape), np.nan)
    for at in np.ndindex(shape):
        fixed = {name: values[k] for (name, values), k in zip(outer.items(), at, strict=True)}
        along = {L: found.get(tuple((fixed | {size: L})[n] for n in axes), Line()) for L in sizes}
        by_size = {L: line.curves for L, line in along.items()}
        replicas, advice[at] = _analyse(manifest, crossed, by_size)
        for k, L in enumerate(sizes):
            for name, values in replicas[L].items():
                numbers[name][:, *at, k] = values[0], scaling.error(values)
        limits[:, *at], limit_advice[at] = _limit(replicas, omegas)

    variables: dict[str, Any] = {}
    for name, text in long_names.items():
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
    return xr.Dataset(variables, coordinates, attributes | {"size": size, "of": crossed.of})


def _analyse(
    manifest: Manifest, crossed: Crossed, by_size: BySize
) -> tuple[dict[Any, dict[str, Floats]], list[str]]:
    """The replicas of all that can be found at each size, and advice where there is no crossing."""
    size, advice = manifest.size, []
    replicas = found = _quantities(crossed, by_size)
    if manifest.blocks:
        thinned = {L: {name: x.thinned() for name, x in by_size[L].items()} for L in by_size}
        rough = _quantities(crossed, thinned)
        replicas = {L: _resolved(found[L], rough[L]) for L in by_size}
    for small, large in itertools.pairwise(by_size):
        pair = f"{size} = {small} and {large}"
        if lacking := [L for L in (small, large) if not by_size[L]]:
            none = "Too few points of {} are ok: see their advice."
            none = none if manifest.blocks else "No point of {} is ok: run it longer."
            advice.append(none.format(f"{size} = {lacking[0]}"))
        elif "beta" not in found[small]:
            more = "add realizations" if manifest.blocks else "run longer"
            advice.append(
                f"There is no clear crossing of {pair} where both have ok points: "
                f"move or widen the window of beta, add points, or {more}."
            )
        elif "beta" not in replicas[small]:
            advice.append(f"The values of beta are too far apart to place the crossing of {pair}.")
        else:
            advice.append("")
    return replicas, [*advice, ""]


def _quantities(crossed: Crossed, by_size: BySize) -> dict[Any, dict[str, Floats]]:
    found = {L: _peaks(by_result) for L, by_result in by_size.items()}
    for small, large in itertools.pairwise(by_size):
        found[small] |= _crossing(crossed, by_size, small, large)
    return found


def _resolved(found: Mapping[str, Floats], rough: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those that hardly change when the splines go through only every second β."""
    return {
        name: x
        for name, x in found.items()
        if name in rough and abs(x[0] - rough[name][0]) <= _ROUGH_ERRORS * scaling.error(x)
    }


def _peaks(by_result: Mapping[str, Curve]) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for name, prefix in ("susceptibility", order_parameter(by_result)), ("specific_heat", ""):
        curve = by_result.get(prefix + name)
        if curve and (beta := scaling.peak(curve)) is not None:
            found |= {f"{name}_peak_beta": beta, f"{name}_peak": curve(beta[:, None])[:, 0]}
    return found


@np.errstate(all="ignore")
def _crossing(crossed: Crossed, by_size: BySize, small: Any, large: Any) -> dict[str, Floats]:
    first, second = (crossed.curve(by_size[L], L) for L in (small, large))
    if not (first and second) or (beta := scaling.crossing(first, second)) is None:
        return {}
    at = beta[:, None]

    def exponent(of_small: Curve, of_large: Curve, derivative: int) -> Floats:
        quotient = of_large(at, derivative) / of_small(at, derivative)
        return np.asarray(np.log(quotient[:, 0]) / np.log(large / small))

    found = {"beta": beta, "T": 1 / beta, crossed.variable: first(at)[:, 0]}
    found["nu"] = 1 / exponent(first, second, 1)
    name = order_parameter(by_size[small]) + "susceptibility"
    if "gamma_over_nu" in by_pair(crossed) and name in by_size[small].keys() & by_size[large]:
        found["gamma_over_nu"] = exponent(by_size[small][name], by_size[large][name], 0)
    return found


def _limit(
    replicas: Mapping[Any, Mapping[str, Floats]], omegas: Sequence[float]
) -> tuple[tuple[float, float, float], str]:
    pairs = [pair for pair in itertools.pairwise(replicas) if "beta" in replicas[pair[0]]]
    if len(pairs) < 2:
        found = "only one was found" if pairs else "none was found"
        lack = "so three sizes" if len(replicas) < 3 else f"and {found}"
        return (np.nan,) * 3, f"To extrapolate beta_c takes two crossings, {lack}."
    if not (nu := replicas[pairs[-1][0]].get("nu", [np.nan])[0]) > 0:
        return (np.nan,) * 3, "To extrapolate beta_c takes a value of nu from the last crossing."
    betas = np.stack([replicas[L]["beta"] for L, _ in pairs], 1)
    return scaling.extrapolate(pairs, betas, nu, omegas), ""
