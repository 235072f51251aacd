"""Figures of one point's array-valued results: G(r), S(k), and those of a model of one's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from sweep.errors import InputError, suggestion
from sweep.lattices import pairs
from sweep.lattices.cells import LATTICES
from sweep.lattices.lattice import Lattice
from sweep.plot import style
from sweep.plot.crystal import plane_of
from sweep.plot.study import Shown, Study, opened

_MOST_POINTS = 2000
_MOST_TILED = 256**2  # wave vectors of a plane that is repeated over the neighbouring zones
_PEAKED = 30  # a map whose maximum is so many times its median has a logarithmic scale


def array(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """An array-valued result: a curve with errors, or a map over its first two dimensions."""
    value, error = _result(study := opened(study), name, values)
    rest = dict.fromkeys(value.dims[2:], 0)
    value, error, ax = value.isel(rest), error.isel(rest), style.axes(ax)
    label = style.title(str(value.name), value.attrs)
    along = [_positions(value[dim].values) for dim in value.dims]
    if value.ndim == 2:
        mesh = ax.pcolormesh(*along, value.values.T, shading="nearest")
        ax.figure.colorbar(mesh, ax=ax, label=label)
        ax.set(xlabel=style.plain(value.dims[0]), ylabel=style.plain(value.dims[1]))
    else:
        x = along[0] if along else [""]
        ax.errorbar(x, value.values.ravel(), error.values.ravel(), color="0.1", **style.JOINED)
        ax.set(xlabel=style.plain("".join(map(str, value.dims))), ylabel=label)
    _caption(study, ax, values, {str(dim): value[dim].item() for dim in rest})
    return ax


def correlation(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """A magnet's G(r) against the true distance, up to half way round the box."""
    study, lattice, value, error = _of_magnet(study, "correlation", values)
    sites, ax = np.array(lattice.cell.sites), style.axes(ax)
    cells = np.moveaxis(np.indices(lattice.sides), 0, -1)
    apart = cells[..., None, None, :] + sites - sites[:, None]
    near = (2 * cells <= lattice.sides) | (np.array(lattice.boundaries) == "open")
    r = np.linalg.norm(apart @ lattice.cell.vectors, axis=-1)
    shown = np.flatnonzero(np.broadcast_to(near.all(axis=-1)[..., None, None], r.shape))
    shown = shown[np.argsort(r.flat[shown], kind="stable")]
    # All the nearest pairs, and fewer and fewer of the many distant ones.
    shown = shown[np.unique(np.geomspace(1, len(shown), _MOST_POINTS).round().astype(int)) - 1]
    ax.axhline(0, **style.GUIDE)
    y, errors = value.values.flat[shown], error.values.flat[shown]
    ax.errorbar(r.flat[shown], y, errors, color="#0072b2", **style.POINTS)
    ax.set(xlabel="distance r", ylabel="G(r) = ⟨s₀·sᵣ⟩")
    _caption(study, ax, values, {})
    return ax


def structure_factor(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """A magnet's S(k) in the plane of the first two reciprocal vectors that holds its maximum."""
    study, lattice, value, _ = _of_magnet(study, "structure_factor", values)
    if lattice.dimension == 1:
        return array(study, "structure_factor", ax, **values)
    peak = np.unravel_index(np.nanargmax(value.values), value.shape)
    rest = dict(zip(value.dims[2:], peak[2:], strict=True))
    plane, ax = value.isel(rest), style.axes(ax)
    reciprocal = 2 * np.pi * np.linalg.inv(lattice.cell.vectors).T
    vectors = reciprocal[:2] @ plane_of(reciprocal)
    q, heights, zones = (
        [plane[dim].values for dim in plane.dims],
        plane.values,
        pairs.zones(lattice),
    )
    within = (zones * (np.array(lattice.cell.sites) - lattice.cell.sites[0]))[:, :2]
    if np.allclose(within, np.rint(within)) and plane.size <= _MOST_TILED:  # S(k) repeats
        q = [np.add.outer(n * np.arange(-2, 2), x).ravel() for x, n in zip(q, zones, strict=False)]
        heights = np.tile(heights, (4, 4))
        reach = 0.75 * max(zones[:2]) * np.linalg.norm(vectors, axis=1).min()
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    k = np.stack(np.meshgrid(*map(_edges, q, lattice.sides), indexing="ij"), axis=-1) @ vectors
    top, median = np.nanmax(plane.values), np.nanmedian(plane.values)
    floor = max(median, top * 1e-6) / 3
    norm = LogNorm(floor, top, clip=True) if top > _PEAKED * median else None
    mesh = ax.pcolormesh(k[..., 0], k[..., 1], heights, cmap="magma", norm=norm, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="S(k)")
    labels = ("$k_x$", "$k_y$") if lattice.dimension == 2 else ("k along b₁", "k across b₁")
    unit = "radians per " + ("bond length" if lattice.name in LATTICES else "unit length")
    ax.set(xlabel=f"{labels[0]} ({unit})", ylabel=f"{labels[1]} ({unit})", aspect="equal")
    _caption(study, ax, values, {str(dim): f"{plane[dim].item():.3g}" for dim in rest})
    return ax


def _edges(centres: Any, side: int) -> Any:
    return np.append(centres, centres[-1] + 1 / side) - 1 / (2 * side)


def _positions(coordinates: Any) -> Any:
    return coordinates if coordinates.dtype.kind in "iuf" else list(map(style.plain, coordinates))


def _result(
    study: Study, name: str | None, values: Mapping[str, Any]
) -> tuple[xr.DataArray, xr.DataArray]:
    found = study.arrays(point := study.point(values))
    names = study.array_names(point)
    if (name := name or names[0]) not in names:
        raise InputError(f"no array-valued result is named '{name}'; {suggestion(name, names)}")
    if found[name].isnull().all():
        raise InputError(f"there is no {name} to quote at {point}. {found.advice.item()}".strip())
    return found[name], found[f"{name}_err"]


def _of_magnet(
    study: Shown, name: str, values: Mapping[str, Any]
) -> tuple[Study, Lattice, xr.DataArray, xr.DataArray]:
    study = opened(study)
    if (lattice := study.lattice(study.point(values).along)) is None:
        raise InputError(f"this figure is for built-in magnets; use plot.array(store, '{name}')")
    return study, lattice, *_result(study, name, values)


def _caption(study: Study, ax: Axes, values: Mapping[str, Any], more: Mapping[str, Any]) -> None:
    ax.set_title(style.entry({**study.named(study.point(values).along), **more}), fontsize="small")
    style.small_print(ax, study.results.attrs)
