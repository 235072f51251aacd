"""Curves of several sizes near a transition: where they cross, and how they collapse."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.crossed import Crossed, order_parameter
from sweep.errors import InputError
from sweep.plot import grid, limits, style
from sweep.plot.study import Shown, Study, opened
from sweep.statistics.scaling import error
from sweep.values import Positive, scalar

_MARGIN_ERRORS = 10  # the least room on each side of the crossings
#: The power of L in each result that is the same at any size once it is divided by that.
_FIXED_POWERS = {"binder": 0, "staggered_binder": 0, "q_binder": 0, "xi": 1, "q_xi": 1}
_ORDER_MOMENTS = {"abs_magnetization": 1, "m2": 2, "staggered_magnetization": 1, "staggered_m2": 2}


class _Scaling(NamedTuple):
    beta_c: float
    nu: float
    power: float


def crossings(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """The curves of `sweep.critical` where they cross, and the transition at infinite size."""
    study = opened(study)
    found, size = limits.findings(study, values), study.manifest.size
    if found.beta.isnull().all():
        raise InputError("there is no crossing to show; `sweep critical` says why")
    ax, crossed = style.axes(ax), Crossed.in_dataset(found.attrs)
    inside = np.append(found.beta, found.beta_c)
    low, high = np.nanmin(inside), np.nanmax(inside)
    margin = max(high - low, _MARGIN_ERRORS * np.nanmax(found.beta_err))
    betas = np.linspace(max(low - margin, low / 2), high + margin, 101)
    for line in grid.strands(study, study.chosen(values), "beta"):
        if curve := crossed.curve(grid.curves(study, line), line.at[size]):
            replicas, x = curve(betas[None]), study.shown("beta", betas)
            grid.band(ax, x, replicas[0], error(replicas), line.colour, line.label)
    pairs = found.isel({size: found[f"next_{size}"].isin(found[size].values).values})
    if pairs.beta.notnull().any():
        x, x_errors = limits.shown_with_errors(study, pairs.beta, pairs.beta_err)
        y, y_errors = pairs[crossed.variable], pairs[f"{crossed.variable}_err"]
        ax.errorbar(x, y, y_errors, x_errors, label="effective: two sizes", **style.EFFECTIVE)
    limits.mark(ax, found, *limits.place(study), upright=True)
    ax.set(xlabel=grid.axis_title(study, "beta"), ylabel=crossed.long_name)
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 4, 5, 10])
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def collapse(
    study: Shown,
    name: str | None = None,
    ax: Axes | None = None,
    *,
    beta_c: float | None = None,
    T_c: float | None = None,
    nu: float | None = None,
    power: float | None = None,
    **values: Any,
) -> Axes:
    """A result divided by L^power, against (β - β_c) L^(1/ν); or against (T - T_c) L^(1/ν).

    What you do not give is the infinite-size value of `sweep.critical`. Where that has none, the
    figure is refused: the effective values of two sizes are never used.

    Parameters
    ----------
    name
        Any result; by default the one whose curves cross. As in `sweep.critical`, ``"binder"``
        and ``"susceptibility"`` are those of the order parameter, unless you give a `power`.
    beta_c, T_c
        Where the transition is; give at most one.
    nu
        The exponent of the correlation length.
    power
        The result grows as L^power at the transition: γ/ν for the susceptibility, and -β/ν for the
        magnetization. It is known for those, for Binder cumulants and for correlation lengths.
    """
    study = opened(study)
    axes, size = study.chosen(values), study.manifest.size
    if "beta" not in axes or size not in axes:
        raise InputError(f"a collapse needs beta or T, and {size}, as axes of the grid")
    name = _collapsed(study, name, power)
    scaling = _scaling(study, name, values, _given_beta_c(beta_c, T_c), nu, power)
    ax, centre = style.axes(ax), float(study.shown("beta", scaling.beta_c))
    for line in grid.strands(study, axes, "beta"):
        stretch, scale = np.power(float(line.at[size]), [1 / scaling.nu, -scaling.power])
        x = (np.asarray(study.shown("beta", line.along)) - centre) * stretch
        y, errors = np.multiply(grid.measured(study, name, line, "beta"), scale)
        ax.errorbar(x, y, errors, color=line.colour, label=line.label, **style.POINTS)
        if curve := grid.reweighted(study, name, line):
            x = (study.shown("beta", curve[0]) - centre) * stretch
            grid.band(ax, x, curve[1] * scale, curve[2] * scale, line.colour)
    variable = "T" if study.in_temperature else r"\beta"
    ax.set_xlabel(rf"$({variable} - {centre:.6g})\,L^{{1/\nu}}$, with $\nu$ = {scaling.nu:.4g}")
    factor = rf" $\times\,L^{{{-scaling.power:.4g}}}$" if scaling.power else ""
    ax.set_ylabel(style.title(name, {"long_name": study.results[name].long_name}) + factor)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax


def _collapsed(study: Study, name: str | None, power: float | None) -> str:
    if name is None:
        of = "binder" if study.critical is None else study.critical.attrs["of"]
        name = Crossed(of).result(study.manifest.results)
    elif name in ("binder", "susceptibility") and power is None:
        name = order_parameter(study.manifest.results) + name
    return study.result_name(name)


def _given_beta_c(beta_c: Any, T_c: Any) -> float | None:
    if T_c is None:
        return None if beta_c is None else float(scalar("beta_c", beta_c, Positive))
    if beta_c is not None:
        raise InputError("beta_c, T_c: give one or the other, not both")
    return 1 / float(scalar("T_c", T_c, Positive))


def _scaling(
    study: Study, name: str, values: Mapping[str, Any], beta_c: Any, nu: Any, power: Any
) -> _Scaling:
    """What was given, completed from the infinite-size values."""
    given = {
        "beta_c": beta_c,
        "nu": None if nu is None else scalar("nu", nu, Positive),
        "power": _FIXED_POWERS.get(name) if power is None else scalar("power", power, float),
    }
    if not (lacking := [key for key, value in given.items() if value is None]):
        return _Scaling(**given)
    if study.critical is None:
        raise InputError(f"give {', '.join(lacking)}: `sweep critical` cannot analyse this study")
    found = limits.findings(study, values)
    fitted = {"beta_c": found.beta_c.item(), "nu": found.nu_c.item()}
    if unknown := [key for key in fitted if key in lacking and np.isnan(fitted[key])]:
        raise InputError(
            f"give {' and '.join(unknown)}, since no infinite-size value was found: "
            + limits.reason(found)
        )
    if "power" in lacking:
        fitted["power"] = _fitted_power(study, name, found, values)
        if np.isnan(fitted["power"]):
            raise InputError(f"give power, since it is not known how {name} grows with the size")
    return _Scaling(**given | {key: fitted[key] for key in lacking})


def _fitted_power(study: Study, name: str, found: xr.Dataset, values: Mapping[str, Any]) -> float:
    """γ/ν for the order parameter's χ = β N var(m); without disorder, ⟨mᵏ⟩ follows from it."""
    prefix, dimension = order_parameter(study.manifest.results), limits.dimension(study, values)
    if name == "helicity" and dimension and not study.manifest.code:
        return Crossed(name, dimension).power
    gamma_over_nu: float = found.gamma_over_nu_c.item() if "gamma_over_nu_c" in found else np.nan
    if name == f"{prefix}susceptibility":
        return gamma_over_nu
    is_order = name in _ORDER_MOMENTS and name.startswith("staggered_") == bool(prefix)
    if is_order and dimension and not study.manifest.blocks:
        return _ORDER_MOMENTS[name] * (gamma_over_nu - dimension) / 2
    return np.nan
