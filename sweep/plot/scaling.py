"""Figures of the critical point: Binder crossings and the scaling collapse."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.critical_point import order_parameter
from sweep.errors import InputError
from sweep.plot import grid, style
from sweep.plot.study import Shown, Study, opened
from sweep.text import with_error


def crossings(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """The reweighted Binder cumulants close to their crossings, and the extrapolated β_c."""
    study = opened(study)
    found, ax, name = _critical(study, values), style.axes(ax), _named(study, "binder")
    margin = max(np.nanmax(found.beta) - np.nanmin(found.beta), 10 * np.nanmax(found.beta_err))
    low, high = np.nanmin(found.beta) - margin, np.nanmax(found.beta) + margin
    for at, label, colour in grid.lines(study.chosen(values), "beta"):
        if curve := grid.reweighted(study, name, at, np.linspace(low, high, 101)):
            grid.band(ax, *curve, colour, label)
    points = found.beta, found.binder, found.binder_err, found.beta_err
    ax.errorbar(*points, color="black", label="crossings", **style.POINTS)
    if np.isfinite(beta_c := found.beta_c.item()):
        error = found.beta_c_err.item()
        label = rf"$\beta_c$ = {with_error(beta_c, error)}"
        ax.axvspan(beta_c - error, beta_c + error, color="0.85", zorder=0, label=label)
    ax.set_xlabel(style.title("beta", study.results.beta.attrs))
    ax.set_ylabel(style.title(name, study.results[name].attrs))
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def collapse(study: Shown, name: str = "binder", ax: Axes | None = None, **values: Any) -> Axes:
    """``"binder"`` or ``"susceptibility"`` against (β - β_c) L^(1/ν), with measured exponents."""
    if name not in ("binder", "susceptibility"):
        raise InputError("a collapse is of 'binder' or of 'susceptibility'")
    study = opened(study)
    found, ax, size = _critical(study, values), style.axes(ax), study.manifest.size
    last = found.dropna(size, subset=["beta"]).isel({size: -1})
    beta_c, nu = found.beta_c.fillna(last.beta).item(), last.nu.item()
    power = last.gamma_over_nu.item() if name == "susceptibility" else 0.0
    name = _named(study, name)
    for at, label, colour in grid.lines(study.chosen(values), "beta"):
        line, stretch, scale = study.results.sel(at), at[size] ** (1 / nu), at[size] ** -power
        points = (line.beta - beta_c) * stretch, line[name] * scale, line[f"{name}_err"] * scale
        ax.errorbar(*points, color=colour, label=label, **style.POINTS)
        if curve := grid.reweighted(study, name, at):
            grid.band(ax, (curve[0] - beta_c) * stretch, curve[1] * scale, curve[2] * scale, colour)
    ax.set_xlabel(rf"$(\beta - {beta_c:.5f})\,L^{{1/\nu}}$, with $\nu$ = {nu:.3f}")
    scaled = rf" $\times\,L^{{-{power:.3f}}}$" if power else ""
    ax.set_ylabel(style.title(name, study.results[name].attrs) + scaled)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def has_crossing(study: Study, values: Mapping[str, Any]) -> bool:
    """Whether any two sizes cross, at these values of the other axes."""
    found = study.critical
    return found is not None and bool(found.sel(_outer(study, values)).beta.notnull().any())


def _outer(study: Study, values: Mapping[str, Any]) -> dict[str, Any]:
    inner = "beta", study.manifest.size
    point = study.point({name: study.axes[name][0] for name in inner} | dict(values))
    return {name: value for name, value in point.along.items() if name not in inner}


def _critical(study: Study, values: Mapping[str, Any]) -> xr.Dataset:
    if study.critical is None or not has_crossing(study, values):
        raise InputError("there is no crossing to show; `sweep critical` says why")
    return study.critical.sel(_outer(study, values))


def _named(study: Study, name: str) -> str:
    return order_parameter(study.manifest.results) + name
