"""Figures over the grid: the status of each point, a result, and τ_int."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from sweep.analysis.curves import Line
from sweep.errors import InputError
from sweep.plot import style
from sweep.plot.study import Shown, Study, opened
from sweep.statistics.scaling import Curve, error

_MOST_TICKS = 12


def abscissa(axes: Mapping[str, list[Any]]) -> str | None:
    """The axis to plot against: β if it varies, else the one with the most values."""
    if len(axes.get("beta", ())) > 1:
        return "beta"
    return max(axes, key=lambda name: len(axes[name]), default=None)


class Strand(NamedTuple):
    """The points that one line of a figure joins."""

    at: dict[str, Any]  # its values on the other axes
    along: list[Any]  # those of the abscissa at which it has a point
    label: str
    colour: Any


def strands(study: Study, axes: Mapping[str, list[Any]], x: str | None) -> list[Strand]:
    """Each line along `x` that has any point."""
    others = {name: values for name, values in axes.items() if name != x}
    along = axes[x] if x else [""]
    asked = study.asked(axes).transpose(*others, ...).values.reshape(-1, len(along))
    found = [
        (dict(zip(others, values, strict=True)), list(itertools.compress(along, row)))
        for values, row in zip(itertools.product(*others.values()), asked, strict=True)
        if row.any()
    ]
    if not found:
        raise InputError("the store has no point at these values")
    return [
        Strand(
            at, kept, style.entry(study.named({n: at[n] for n in at if len(axes[n]) > 1})), shade
        )
        for (at, kept), shade in zip(found, style.shades(len(found)), strict=True)
    ]


def status(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """A map of every point's status. It is blank where a line has no point."""
    study, ax = opened(study), style.axes(ax)
    x = abscissa(axes := study.chosen(values))
    rows = strands(study, axes, x)
    along = sorted({v for row in rows for v in row.along}, key=lambda v: study.shown(x, v))
    statuses = study.results.status.sel({x: along} if x else {})
    found = np.array([np.atleast_1d(statuses.sel(row.at)) for row in rows])
    colours = {name: to_rgb(colour) for name, colour in style.STATUS_COLOURS.items()}
    cells = [[colours.get(name, to_rgb("white")) for name in row] for row in found]
    edges: Any = {"edgecolors": "white", "linewidth": 0.5} if max(found.shape) <= 100 else {}
    corners: Any = [np.arange(count + 1) - 0.5 for count in found.shape[::-1]]
    ax.pcolormesh(*corners, np.array(cells), **edges)
    columns = [f"{v:.5g}" if isinstance(v, float) else str(v) for v in _positions(study, x, along)]
    for axis, names in (ax.xaxis, columns), (ax.yaxis, [row.label for row in rows]):
        ticks = range(0, len(names), -(-len(names) // _MOST_TICKS))
        axis.set_ticks(ticks, [names[k] for k in ticks])
    label_x(study, ax, x)
    present = [Patch(color=c, label=name) for name, c in colours.items() if name in found]
    ax.legend(handles=present, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def result(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """A result with its error bars, and its reweighted and exact curves where there are any."""
    study, ax = opened(study), style.axes(ax)
    name, x = study.result_name(name), abscissa(axes := study.chosen(values))
    for line in strands(study, axes, x):
        y, errors = measured(study, name, line, x)
        where = _positions(study, x, line.along)
        ax.errorbar(where, y, errors, color=line.colour, label=line.label, **style.POINTS)
        if x == "beta" and len(line.along) > 1 and (curve := reweighted(study, name, line)):
            band(ax, study.shown(x, curve[0]), curve[1], curve[2], line.colour)
        if x and study.model.exact and np.isfinite(y).any():
            fine = np.linspace(line.along[0], line.along[-1], 161) if x == "beta" else line.along
            exact = [study.model.exact(study.parameters(line.at | {x: v})).get(name) for v in fine]
            if None not in exact:
                where = _positions(study, x, fine)
                ax.plot(where, np.array(exact), ":", color="black", linewidth=1, label="exact")
    label_x(study, ax, x)
    ax.set_ylabel(style.title(name, study.results[name].attrs))
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def measured(study: Study, name: str, line: Strand, x: str | None) -> tuple[Any, Any]:
    """A result and its error at the points of a line."""
    found = study.results[[name, f"{name}_err"]].sel(line.at | ({x: line.along} if x else {}))
    return np.atleast_1d(found[name]), np.nan_to_num(np.atleast_1d(found[f"{name}_err"]))


def curves(study: Study, line: Strand) -> Mapping[str, Curve]:
    """The results of a line along β, between its points too."""
    return study.lines.get(tuple(line.at.values()), Line()).curves


def reweighted(study: Study, name: str, line: Strand) -> tuple[Any, Any, Any] | None:
    """β, a result and its error, on a fine grid from the line's first β to its last."""
    if not (curve := curves(study, line).get(name)):
        return None
    nodes = np.arange(len(curve.betas))
    fine = np.interp(np.linspace(0, nodes[-1], 4 * nodes[-1] + 1), nodes, curve.betas)
    betas = np.unique(fine.clip(line.along[0], line.along[-1]))
    replicas = curve(betas[None])
    return betas, replicas[0], error(replicas)


def band(ax: Axes, x: Any, y: Any, errors: Any, colour: Any, label: str = "") -> None:
    """A curve, shaded to one standard error."""
    ax.plot(x, y, color=colour, linewidth=1, label=label)
    ax.fill_between(x, y - errors, y + errors, color=colour, alpha=0.25, linewidth=0)


def tau(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """A result's τ_int against the size, at its longest over β; without sizes, over the grid."""
    study, ax = opened(study), style.axes(ax)
    name, axes = study.result_name(name), study.chosen(values)
    found = study.results[[f"{name}_tau", f"{name}_tau_err"]].sel(axes)
    by_size = len(axes.get(size := study.manifest.size, ())) > 1
    x, text = size if by_size else abscissa(axes), style.title(name, found[f"{name}_tau"].attrs)
    if by_size and len(axes.get("beta", ())) > 1:
        found = found.isel(beta=found[f"{name}_tau"].fillna(0).argmax("beta"))
        text = f"longest {text}"
    for line in strands(study, {n: v for n, v in axes.items() if n in found.dims}, x):
        points = found.sel(line.at | ({x: line.along} if x else {}))
        y, errors = map(np.atleast_1d, points.data_vars.values())
        where = _positions(study, x, line.along)
        ax.errorbar(where, y, errors, color=line.colour, label=line.label, **style.JOINED)
    if (found[f"{name}_tau"] > 0).any():
        ax.set(yscale="log")
        if by_size:
            style.logarithmic_sizes(ax, axes[size])
    label_x(study, ax, x)
    ax.set_ylabel(text)
    style.legend(ax)
    return ax


def axis_title(study: Study, name: str) -> str:
    """The label of an axis of the grid, as `Study.shown` gives its values."""
    name = "temperature" if name == "beta" and study.in_temperature else name
    return style.title(name, study.results[name].attrs)


def label_x(study: Study, ax: Axes, x: str | None) -> None:
    ax.set_xlabel(axis_title(study, x) if x else "")


def _positions(study: Study, x: str | None, along: Any) -> list[Any]:
    return [style.plain(v) if isinstance(v, str | bool) else v for v in study.shown(x, along)]
