"""Figures of the critical point: the crossings and the scaling collapse."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.crossed import Crossed, order_parameter
from sweep.errors import InputError
from sweep.plot import grid, style
from sweep.plot.study import Shown, Study, opened
from sweep.text import with_error


def crossings(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """The curves of `sweep.critical` close to their crossings, and the extrapolated β_c."""
    study = opened(study)
    found, ax, size = _critical(study, values), style.axes(ax), study.manifest.size
    name = (crossed := Crossed(found.attrs["of"])).result(study.manifest.results)
    margin = max(np.nanmax(found.beta) - np.nanmin(found.beta), 10 * np.nanmax(found.beta_err))
    low, high = np.nanmin(found.beta) - margin, np.nanmax(found.beta) + margin
    for strand in grid.strands(study, study.chosen(values), "beta"):
        at, _, label, colour = strand
        if whole := grid.reweighted(study, name, strand):
            curve = np.compress((low <= whole[0]) & (whole[0] <= high), whole, axis=1)
            scale = at[size] ** -float(crossed.is_length)
            grid.band(ax, curve[0], curve[1] * scale, curve[2] * scale, colour, label)
    points = found.beta, found[crossed.variable], found[f"{crossed.variable}_err"], found.beta_err
    ax.errorbar(*points, color="black", label="crossings", **style.POINTS)
    if np.isfinite(beta_c := found.beta_c.item()):
        error = found.beta_c_err.item()
        label = rf"$\beta_c$ = {with_error(beta_c, error)}"
        ax.axvspan(beta_c - error, beta_c + error, color="0.85", zorder=0, label=label)
    ax.set_xlabel(style.title("beta", study.results.beta.attrs))
    ax.set_ylabel(_label(study, name, crossed.is_length))
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def collapse(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """What crosses, or ``"susceptibility"``, against (β - β_c) L^(1/ν), with measured exponents."""
    study = opened(study)
    found, ax, size = _critical(study, values), style.axes(ax), study.manifest.size
    crossed, last = Crossed(found.attrs["of"]), found.dropna(size, subset=["beta"]).isel({size: -1})
    powers = {crossed.of: float(crossed.is_length)}
    if "gamma_over_nu" in last:
        powers["susceptibility"] = last.gamma_over_nu.item()
    if (name := name or crossed.of) not in powers:
        raise InputError(f"a collapse is of {' or of '.join(map(repr, powers))}")
    beta_c, nu = found.beta_c.fillna(last.beta).item(), last.nu.item()
    if study.manifest.blocks:  # the sizes are small, and the extrapolation too long to collapse on
        beta_c = last.beta.item()
    if not (nu > 0 and np.isfinite(power := powers[name])):
        raise InputError("a collapse needs the exponents, and `sweep critical` finds none")
    name = order_parameter(study.manifest.results) * (name in ("binder", "susceptibility")) + name
    for strand in grid.strands(study, study.chosen(values), "beta"):
        at, _, label, colour = strand
        line, stretch, scale = study.results.sel(at), at[size] ** (1 / nu), at[size] ** -power
        points = (line.beta - beta_c) * stretch, line[name] * scale, line[f"{name}_err"] * scale
        ax.errorbar(*points, color=colour, label=label, **style.POINTS)
        if curve := grid.reweighted(study, name, strand):
            grid.band(ax, (curve[0] - beta_c) * stretch, curve[1] * scale, curve[2] * scale, colour)
    ax.set_xlabel(rf"$(\beta - {beta_c:.5f})\,L^{{1/\nu}}$, with $\nu$ = {nu:.3f}")
    scaled = rf" $\times\,L^{{-{power:.3f}}}$" if power not in (0, 1) else ""
    ax.set_ylabel(_label(study, name, power == 1) + scaled)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def has_crossing(study: Study, values: Mapping[str, Any]) -> bool:
    """Whether any two sizes cross, at these values of the other axes."""
    found = study.critical
    return found is not None and bool(found.sel(_outer(study, values)).beta.notnull().any())


def _outer(study: Study, values: Mapping[str, Any]) -> dict[str, Any]:
    inner = "beta", study.manifest.size
    return {name: along[0] for name, along in study.chosen(values).items() if name not in inner}


def _critical(study: Study, values: Mapping[str, Any]) -> xr.Dataset:
    if study.critical is None or not has_crossing(study, values):
        raise InputError("there is no crossing to show; `sweep critical` says why")
    return study.critical.sel(_outer(study, values))


def _label(study: Study, name: str, over_size: bool) -> str:
    if over_size:
        return f"{study.results[name].long_name} / {study.manifest.size}"
    return style.title(name, study.results[name].attrs)
