"""The distribution of an observable, at the runs' own temperatures or at any other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.distributions import distribution
from sweep.analysis.reweighting import wanted_betas
from sweep.errors import InputError
from sweep.plot import grid, style
from sweep.plot.study import Shown, Study, opened

_MOST_CURVES = 24
_RUNS_EACH_SIDE = 4  # of a β, that are reweighted to it; more add time, and hardly any precision


class _Wanted(NamedTuple):
    """Where each curve of the figure is taken."""

    points: list[dict[str, Any]]  # values of the axes, and β even if it is not one
    is_reweighted: bool = False
    title: str = ""


def histogram(
    study: Shown,
    observable: str | None = None,
    ax: Axes | None = None,
    *,
    bins: Any = None,
    **values: Any,
) -> Axes:
    """An observable's distribution, as `sweep.histogram` gives it, shaded to one error.

    ``beta=`` or ``T=`` may be any values: between the runs, four on each side are reweighted.
    Without them, each size is shown at the transition that `sweep.critical` finds, which at first
    order is where its two phases have equal weight. If there is none, each run is shown.
    """
    study = opened(study)
    wanted = _wanted(study, values)
    if len(wanted.points) > _MOST_CURVES:
        raise InputError(
            f"this would draw {len(wanted.points):,} curves: choose at most {_MOST_CURVES}"
        )
    name = observable or study.model.observables_at(study.parameters(wanted.points[0]))[0]
    found = _distributions(study, name, bins, wanted)
    if all(one.density.isnull().all() for one in found):
        raise InputError(f"there is no histogram to show. {found[0].advice.item()}".strip())
    ax, names = style.axes(ax), [study.named(at) for at in wanted.points]
    shared = {n: value for n, value in names[0].items() if all(at[n] == value for at in names)}
    left_out = {*shared, "beta", "T"} if wanted.title else shared  # the title says where
    for one, at, colour in zip(found, names, style.shades(len(found)), strict=True):
        if one.density.notnull().any():
            centres = one[f"{name}_centre" if f"{name}_centre" in one.coords else name]
            label = style.entry({n: value for n, value in at.items() if n not in left_out})
            grid.band(ax, centres, one.density, one.density_err.fillna(0), colour, label)
    ax.set(xlabel=study.observable_label(name), ylabel="probability density", ylim=0)
    ax.set_title(", ".join(filter(None, [wanted.title, style.entry(shared)])), fontsize="medium")
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def _wanted(study: Study, values: Mapping[str, Any]) -> _Wanted:
    thermal = {n: values[n] for n in ("beta", "T") if n in values and "T" not in study.axes}
    others = {name: value for name, value in values.items() if name not in thermal}
    x = "beta" if "beta" in study.axes else None
    lines = grid.strands(study, study.chosen(others), x)
    if betas := wanted_betas(thermal.get("beta"), thermal.get("T")):
        points = [line.at | {"beta": beta} for line in lines for beta in betas]
        return _Wanted(points, not all(set(betas) <= set(line.along) for line in lines))
    if at_transition := _at_transition(study, lines):
        return at_transition
    return _Wanted([line.at | ({x: v} if x else {}) for line in lines for v in line.along])


def _at_transition(study: Study, lines: list[grid.Strand]) -> _Wanted | None:
    if study.critical is None or study.manifest.blocks:
        return None
    found = [study.critical.sel(line.at) for line in lines]
    for name, title in ("equal_weight_beta", "equal weights"), ("beta_c", "the transition"):
        betas = zip(lines, (one[name].item() for one in found), strict=True)
        if points := [line.at | {"beta": beta} for line, beta in betas if np.isfinite(beta)]:
            return _Wanted(points, True, f"at {title}")
    return None


def _distributions(study: Study, name: str, bins: Any, wanted: _Wanted) -> list[xr.Dataset]:
    """That of each wanted point, from one pass over the samples."""
    axes = {n: sorted({at[n] for at in wanted.points}) for n in wanted.points[0]}
    betas = axes.pop("beta") if wanted.is_reweighted else None
    read = dict(axes)
    if betas and "beta" in study.axes:
        read["beta"] = sorted({beta for at in wanted.points for beta in _nearest_runs(study, at)})
    with study.computing() as place:
        in_order = {n: read[n] for n in study.axes}
        found = distribution(
            study.store, study.model, name, betas, bins, in_order, place, None, study.most_samples
        )
    shown = {"beta": betas} | {n: axes[n] for n in study.axes if n != "beta"} if betas else in_order
    dims = dict(
        zip(shown, found.advice.dims, strict=True)
    )  # an axis may have had to change its name
    return [found.sel({dims[n]: at[n] for n in shown}) for at in wanted.points]


def _nearest_runs(study: Study, at: Mapping[str, Any]) -> list[float]:
    """The values of β around a point at which its line has runs that are ok."""
    line = study.results.status.sel({n: value for n, value in at.items() if n != "beta"})
    runs = line.beta.values[line.values == "ok"] if (line == "ok").any() else line.beta.values
    middle = int(np.searchsorted(runs, at["beta"]))
    return list(runs[max(middle - _RUNS_EACH_SIDE, 0) : middle + _RUNS_EACH_SIDE].tolist())
