"""Figures over the grid: the status of each point, a result, and τ_int."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter

from sweep.analysis.curves import Line
from sweep.plot import style
from sweep.plot.study import Shown, Study, opened
from sweep.statistics.scaling import error

_MOST_TICKS = 12


def abscissa(axes: Mapping[str, list[Any]]) -> str | None:
    """The axis to plot against: β if it varies, else the one with the most values."""
    if len(axes.get("beta", ())) > 1:
        return "beta"
    return max(axes, key=lambda name: len(axes[name]), default=None)


def lines(
    axes: Mapping[str, list[Any]], x: str | None
) -> Iterator[tuple[dict[str, Any], str, Any]]:
    """For each line along `x`: its values on the other axes, its label and its colour."""
    others = {name: values for name, values in axes.items() if name != x}
    every = [dict(zip(others, v, strict=True)) for v in itertools.product(*others.values())]
    for at, colour in zip(every, style.shades(len(every)), strict=True):
        yield at, style.entry({n: v for n, v in at.items() if len(axes[n]) > 1}), colour


def status(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """A map of every point's status."""
    study, ax = opened(study), style.axes(ax)
    x = abscissa(axes := study.chosen(values))
    rows = list(lines(axes, x))
    found = study.results.status.sel(axes).transpose(..., *[x] * bool(x)).values
    found = found.reshape(len(rows), -1)
    colours = {name: to_rgb(colour) for name, colour in style.STATUS_COLOURS.items()}
    edges: Any = {"edgecolors": "white", "linewidth": 0.5} if max(found.shape) <= 100 else {}
    centres = np.arange(found.shape[1]), np.arange(found.shape[0])
    corners: Any = [np.append(along, along[-1] + 1) - 0.5 for along in centres]
    ax.pcolormesh(*corners, np.array([[colours[s] for s in row] for row in found]), **edges)
    for axis, names in (ax.xaxis, axes[x] if x else [""]), (ax.yaxis, [r[1] for r in rows]):
        ticks = range(0, len(names), -(-len(names) // _MOST_TICKS))
        shown = [f"{n:.5g}" if isinstance(n, float) else n for n in names]
        axis.set_ticks(
            ticks, [shown[k] if axis is ax.yaxis else style.plain(shown[k]) for k in ticks]
        )
    _label_x(study, ax, x)
    present = [Patch(color=c, label=name) for name, c in colours.items() if name in found]
    ax.legend(handles=present, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def result(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """A result with its error bars, and its reweighted and exact curves where there are any."""
    study, ax = opened(study), style.axes(ax)
    name, x = study.result_name(name), abscissa(axes := study.chosen(values))
    along: list[Any] = axes[x] if x else [""]
    positions = [style.plain(v) if isinstance(v, str | bool) else v for v in along]
    for at, label, colour in lines(axes, x):
        line = study.results.sel(at | ({x: along} if x else {}))
        y, errors = np.atleast_1d(line[name]), np.nan_to_num(np.atleast_1d(line[f"{name}_err"]))
        ax.errorbar(positions, y, errors, color=colour, label=label, **style.POINTS)
        if x == "beta" and len(along) > 1 and (curve := reweighted(study, name, at)):
            inside = (along[0] <= curve[0]) & (curve[0] <= along[-1])
            band(ax, curve[0][inside], curve[1][inside], curve[2][inside], colour)
        if x and study.model.exact and np.isfinite(y).any():
            fine = np.linspace(along[0], along[-1], 161) if x == "beta" else along
            exact = [study.model.exact(study.parameters(at | {x: v})).get(name) for v in fine]
            if None not in exact:
                where = fine if x == "beta" else positions
                ax.plot(where, np.array(exact), ":", color="black", linewidth=1, label="exact")
    _label_x(study, ax, x)
    ax.set_ylabel(style.title(name, study.results[name].attrs))
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def reweighted(
    study: Study, name: str, at: Mapping[str, Any], betas: Any = None
) -> tuple[Any, Any, Any] | None:
    """β, a result and its error at these values of the other axes; by default on a fine grid."""
    if not (curve := study.lines.get(tuple(at.values()), Line()).curves.get(name)):
        return None
    if betas is None:
        nodes = np.arange(len(curve.betas))
        betas = np.interp(np.linspace(0, nodes[-1], 4 * nodes[-1] + 1), nodes, curve.betas)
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
        axes, text = {n: v for n, v in axes.items() if n != "beta"}, f"longest {text}"
    positions = [
        style.plain(v) if isinstance(v, str | bool) else v for v in (axes[x] if x else [""])
    ]
    for at, label, colour in lines(axes, x):
        y, errors = (np.atleast_1d(variable) for variable in found.sel(at).data_vars.values())
        ax.errorbar(positions, y, errors, color=colour, label=label, **style.JOINED)
    if (found[f"{name}_tau"] > 0).any():
        ax.set(yscale="log")
        if by_size:
            ax.set_xscale("log")
            ticks = axes[size][:: -(-len(axes[size]) // 8)]
            ax.set_xticks(ticks, map(str, ticks))
            ax.xaxis.set_minor_formatter(NullFormatter())
    _label_x(study, ax, x)
    ax.set_ylabel(text)
    style.legend(ax)
    return ax


def _label_x(study: Study, ax: Axes, x: str | None) -> None:
    ax.set_xlabel(style.title(x, study.results[x].attrs) if x else "")
