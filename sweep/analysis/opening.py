"""Reading a store."""

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from sweep.errors import InputError, KeywordError
from sweep.store import datasets
from sweep.store.manifest import Manifest
from sweep.store.store import Store

if TYPE_CHECKING:
    from sweep.workflow.definition import Source

Location = str | os.PathLike[str]


def open_results(
    store: Location, provisional: bool = False, *, workflow: "Source | None" = None, **where: Any
) -> xr.Dataset:
    """A store's results, over its sorted point axes.

    Parameters
    ----------
    store
        A path or URL.
    provisional
        Also give the numbers that cannot be trusted, for diagnosis. Points that are still running
        are estimated from their samples so far, which takes `workflow` if the model is your own,
        and the options of `run` for where to compute.
    """
    opened = Store.open(store)
    points = opened.manifest.requested if provisional else ()
    unfinished = [key for key in points if opened.status(key) == "incomplete"]
    if unfinished and opened.manifest.code and workflow is None:
        warnings.warn("to estimate the incomplete points, name the model's workflow", stacklevel=2)
    elif unfinished:
        from sweep.analysis.reducing import estimate_so_far

        estimate_so_far(opened, unfinished, workflow, where)
    return datasets.results(opened, provisional)


def open_series(store: Location) -> xr.Dataset:
    """Every measured series, lazily, over (*point axes, seed, start, sample).

    Values are floats, with NaN where nothing is written. The coordinate ``sweep`` counts the
    sweeps made before each sample. Every chunk is checked as it is read.
    """
    from sweep.store import series

    (opened := Store.open(store)).require_series("series")
    return series.open_series(opened)


def open_diagnostics(store: Location) -> xr.Dataset:
    """Each start's own estimates, their difference in σ, and the blocking tables by level."""
    opened = Store.open(store)
    return datasets.diagnostics(opened).assign_attrs(datasets.choices(opened))


def open_progress(store: Location) -> xr.Dataset:
    """For each point: its `status`, and the sweeps `done` and `asked`, summed over its chains.

    With disorder they are summed over its blocks of realizations, as ``summed_over`` says.
    """
    opened = Store.open(store)
    manifest, checkpoints = opened.manifest, opened.checkpoints().survey()
    done, asked = np.zeros(manifest.shape, np.int64), np.zeros(manifest.shape, np.int64)
    for key, request in manifest.requested.items():
        point = manifest.point(key)
        for member, samples in request.lengths.items():
            stored = checkpoints.length(manifest.chain(point, member))
            done[key] += point.every * stored
            asked[key] += point.every * max(stored, samples)
    dims = list(manifest.axes)
    counts = xr.Dataset(
        {"done": (dims, done), "asked": (dims, asked)},
        datasets.coordinates(manifest, manifest.axes),
        datasets.attributes(manifest)
        | {"summed_over": "blocks of realizations" if manifest.blocks else "chains"},
    )
    return datasets.sort(counts).assign(status=datasets.results(opened).status)


def open_configurations(store: Location, snapshots: bool = False, **values: Any) -> xr.DataArray:
    """Each chain's last configuration, over (*point axes, seed, start, dim_0, ...).

    Choose values of axes by name, as in ``L=64``, so that all have one shape. The values are
    floats, with NaN for a chain that has not run.

    With `snapshots`, it lazily gives all that ``snapshot_every`` has kept, along a further
    dimension ``snapshot``. The coordinate ``sweep`` counts the sweeps made before each.
    """
    from sweep.store import configurations

    (opened := Store.open(store)).require_series("configurations")
    chosen = chosen_values(opened.manifest, opened.manifest.chain_axes, values)
    found = (configurations.snapshots if snapshots else configurations.last)(opened, chosen)
    return found.squeeze([name for name in values if name in chosen])


def open_arrays(store: Location, provisional: bool = False, **values: Any) -> xr.Dataset:
    """The array-valued results and their ``_err``, over (*point axes, their own dimensions).

    Choose values of axes by name, as in ``L=32``, so that all have one shape. A point or a
    component that cannot be trusted has NaN, unless `provisional`; ``advice`` says why.
    """
    opened = Store.open(store)
    chosen = chosen_values(opened.manifest, opened.manifest.axes, values)
    found = datasets.arrays(opened, chosen, provisional).assign_attrs(datasets.choices(opened))
    return found.squeeze([name for name in values if name in chosen])


def open_realizations(store: Location, provisional: bool = False, **values: Any) -> xr.Dataset:
    """Each realization's thermal means, over (*point axes, realization).

    Choose values of axes by name, as in ``L=8``. Points with fewer realizations are padded with
    NaN, and so is a point that is not in equilibrium, unless `provisional`.
    """
    if not (opened := Store.open(store)).manifest.blocks:
        raise InputError("realizations: this study has no disorder")
    chosen = chosen_values(opened.manifest, opened.manifest.axes, values)
    found = datasets.arrays(opened, chosen, provisional, by_realization=True)
    found = found.assign_attrs(datasets.choices(opened))
    return found.squeeze([name for name in values if name in chosen])


def chosen_values(
    manifest: Manifest, axes: Mapping[str, list[Any]], values: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Each axis's sorted values, or else the one that is chosen."""
    if manifest.updates and "update" in values:
        return _with_update(manifest, axes, **values)
    for name, value in values.items():
        if name not in axes and name not in manifest.fixed:
            raise KeywordError(name, "the store has no such axis", axes)
        if value not in (known := sorted(axes.get(name, [manifest.fixed.get(name)]))):
            raise InputError(f"{name}: the store has {', '.join(map(str, known))}, not {value}")
    return {n: [v for v in sorted(along) if v == values.get(n, v)] for n, along in axes.items()}


def _with_update(
    manifest: Manifest, axes: Mapping[str, list[Any]], /, update: Any, **values: Any
) -> dict[str, list[Any]]:
    """Where each size has its own update, that chooses among the sizes."""
    chosen, size = chosen_values(manifest, axes, values), manifest.size
    updates = {n: manifest.values({size: n})["update"] for n in chosen[size]}
    if not (sizes := [n for n, own in updates.items() if own == update]):
        known = ", ".join(f"{own} at {size} = {n}" for n, own in updates.items())
        raise InputError(f"update: the store has {known}, not {update}")
    return chosen | {size: sizes}
