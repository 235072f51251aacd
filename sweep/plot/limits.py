"""What the figures of a transition share: the findings of `critical` for one slice of the grid."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from sweep.analysis.critical_tables import KINDS
from sweep.errors import InputError
from sweep.plot.study import Study, inverse
from sweep.text import with_error


def findings(study: Study, values: Mapping[str, Any]) -> xr.Dataset:
    """The dataset of `critical` at one value of each other axis, and at the chosen sizes.

    Choosing sizes hides the others; the fit stays that of the `Study`.
    """
    axes, size = study.chosen(values), study.manifest.size
    if "beta" not in study.axes:
        raise InputError("figures of a transition need beta as an axis, as in beta = [0.44]")
    if (found := study.critical) is None:
        raise InputError("this study has no critical point to show; `sweep critical` says why")
    outer = {name: along for name, along in axes.items() if name not in ("beta", size)}
    if several := [name for name, along in outer.items() if len(along) > 1]:
        raise InputError(f"choose one value of {', '.join(several)}")
    return found.sel({name: along[0] for name, along in outer.items()} | {size: axes[size]})


def is_located(study: Study, values: Mapping[str, Any]) -> bool:
    """Whether there is a β_c, or any size has a β of equal weights."""
    if study.critical is None:
        return False
    found = study.critical.sel({n: v for n, v in values.items() if n in study.critical.dims})
    return bool(found.beta_c.notnull().any() or found.equal_weight_beta.notnull().any())


def dimension(study: Study, values: Mapping[str, Any]) -> int | None:
    """That of the model's space, if it says."""
    along = {name: some[0] for name, some in study.chosen(values).items()}
    return study.model.theory_at(study.parameters(along)).dimension


def place(study: Study) -> tuple[str, str]:
    """The variable that says where the transition is, and its symbol."""
    return ("T_c", "T_c") if study.in_temperature else ("beta_c", r"\beta_c")


def shown_with_errors(study: Study, betas: Any, errors: Any) -> tuple[Any, Any]:
    """Values of β and their errors, as T if the grid was given in T."""
    return (inverse(betas), errors / betas**2) if study.in_temperature else (betas, errors)


def mark(ax: Axes, found: xr.Dataset, name: str, symbol: str, upright: bool = False) -> None:
    """An infinite-size value as a line across the figure, shaded to one error, if there is one."""
    value, error = found[name].item(), found[f"{name}_err"].item()
    if np.isfinite(value):
        span, line = (ax.axvspan, ax.axvline) if upright else (ax.axhspan, ax.axhline)
        label = f"${symbol}$ = {with_error(value, error)}"
        span(value - error, value + error, color="0.87", linewidth=0, zorder=0, label=label)
        line(value, color="0.55", linewidth=0.8, zorder=1)


def kind(found: xr.Dataset) -> str:
    """The kind of transition, in words."""
    return KINDS[found.transition.item()]


def reason(found: xr.Dataset) -> str:
    """What `critical` decided, as the end of a refusal."""
    return f"the kind of transition is '{kind(found)}'. {found.beta_c_advice.item()}".strip()
