"""How the sizes approach the infinite-size values of `critical`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.crossed import Crossed
from sweep.errors import InputError
from sweep.plot import grid, limits, style
from sweep.plot.study import Shown, Study, opened
from sweep.statistics.helicity import JUMP
from sweep.values import word

_SYMBOLS = {"nu": r"\nu", "gamma_over_nu": r"\gamma/\nu", "latent_heat": r"\Delta e"}
_OF_ONE_SIZE = {"beta": "equal_weight_beta", "latent_heat": "energy_gap"}  # at first order
_DODGE = 1.03  # moves a fit's point aside from that of its smallest size


def fit(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """What `sweep.critical` fitted, size by size, and its limit.

    For a continuous transition that is the Binder cumulant or ξ/L at β_c, and for a BKT transition
    β times the helicity modulus there. For one of first order, it is where each size's two phases
    have equal weight, against the inverse of the volume.
    """
    found = limits.findings(study := opened(study), values)
    if np.isnan(found.beta_c.item()):
        raise InputError(f"there is no fit to show: {limits.reason(found)}")
    ax = style.axes(ax)
    if found.transition == "first_order":
        _equal_weights(study, found, ax, limits.dimension(study, values) or 1)
    else:
        _ratio(study, found, ax)
    goodness = f", χ²/dof = {found.chi2.item():.1f}/{found.dof.item():.0f}"
    ax.set_title(limits.kind(found) + goodness * bool(found.dof > 0), fontsize="medium")
    return _finished(study, ax)


def _ratio(study: Study, found: xr.Dataset, ax: Axes) -> None:
    sizes, crossed = found[study.manifest.size], Crossed.in_dataset(found.attrs)
    _measured(ax, found, sizes, found.ratio_at_beta_c, found.ratio_at_beta_c_err)
    ax.plot(sizes, found.ratio_at_beta_c_fit, color=style.FITTED["color"], label="fit")
    if found.transition == "bkt":
        ax.axhline(JUMP, label="limit = 2/π", **style.GUIDE)
    else:
        limits.mark(ax, found, f"{crossed.variable}_c", r"\mathrm{limit}")
    ax.set_ylabel(found.ratio_at_beta_c.long_name)
    _size_axis(study, ax, sizes, found.ratio_at_beta_c.notnull())


def _equal_weights(study: Study, found: xr.Dataset, ax: Axes, dimension: int) -> None:
    size = study.manifest.size
    x, betas = found[size] ** -float(dimension), found.equal_weight_beta
    _measured(ax, found, x, *limits.shown_with_errors(study, betas, found.equal_weight_beta_err))
    fitted = study.shown("beta", np.append(found.equal_weight_beta_fit, found.beta_c))
    ax.plot(np.append(x, 0), fitted, color=style.FITTED["color"], label="fit")
    limits.mark(ax, found, *limits.place(study))
    ax.set_xlim(left=0)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"1/{size}" + f"$^{dimension}$" * (dimension > 1))
    ax.set_ylabel(f"{'T' if study.in_temperature else 'β'} at which the phases have equal weight")


def _measured(ax: Axes, found: xr.Dataset, x: Any, y: Any, errors: Any) -> None:
    """The sizes that were fitted, and the smaller ones in grey."""
    is_fitted = (found[found.attrs["size"]] >= found.L_min).values
    for part, label, colour in (is_fitted, "measured", "black"), (~is_fitted, "not fitted", "0.6"):
        if np.isfinite(np.asarray(y)[part]).any():
            points = (np.asarray(numbers)[part] for numbers in (x, y, errors))
            ax.errorbar(*points, color=colour, label=label, zorder=3, **style.POINTS)


def extrapolation(
    study: Shown, name: str = "beta_c", ax: Axes | None = None, **values: Any
) -> Axes:
    """One infinite-size value, beside the effective values and the fits without the small sizes.

    The `name` is ``"beta_c"`` (or ``"T_c"``), ``"nu"``, ``"gamma_over_nu"`` or ``"latent_heat"``.
    """
    name = word("name", name, ["beta_c", "T_c", *_SYMBOLS])
    found = limits.findings(study := opened(study), values)
    size, is_place = study.manifest.size, name not in _SYMBOLS
    effective, source = "beta" if is_place else name, f"{size} and the next size"
    if found.transition == "first_order":
        effective, source = _OF_ONE_SIZE.get(effective, effective), f"{size} alone"
    limit = "beta_c" if is_place else name if name == "latent_heat" else f"{name}_c"
    series = {
        effective: (1, f"effective, from {source}", style.EFFECTIVE),
        f"{limit}_from": (_DODGE, f"fit to {size} and all larger sizes", style.FITTED),
    }
    if not (drawn := [one for one in series if one in found and found[one].notnull().any()]):
        raise InputError(f"there is no {name} to show: {limits.reason(found)}")
    ax = style.axes(ax)
    for variable in drawn:
        (dodge, label, look), y, errors = (
            series[variable],
            found[variable],
            found[f"{variable}_err"],
        )
        y, errors = limits.shown_with_errors(study, y, errors) if is_place else (y, errors)
        ax.errorbar(found[size] * dodge, y, errors, label=label, **look)
    limit, symbol = limits.place(study) if is_place else (limit, _SYMBOLS[name])
    limits.mark(ax, found, limit, symbol)
    ax.set_ylabel(f"${symbol}$")
    _size_axis(study, ax, found[size], found[drawn].to_dataarray().notnull().any("variable"))
    return _finished(study, ax)


def _size_axis(study: Study, ax: Axes, sizes: xr.DataArray, is_drawn: xr.DataArray) -> None:
    style.logarithmic_sizes(ax, sizes.values[is_drawn.values].tolist())
    grid.label_x(study, ax, study.manifest.size)


def _finished(study: Study, ax: Axes) -> Axes:
    ax.ticklabel_format(axis="y", useOffset=False)
    style.small_print(ax, study.results.attrs)
    style.legend(ax)
    return ax
