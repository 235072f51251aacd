"""Reading a store."""

import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from sweep.errors import InputError, suggestion
from sweep.store import datasets
from sweep.store.checkpoints import stored_sweeps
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
    unfinished = [key for key in opened.manifest.asks if opened.status(key) == "incomplete"]
    if provisional and unfinished and opened.manifest.code and workflow is None:
        warnings.warn("to estimate the incomplete points, name the model's workflow", stacklevel=2)
    elif provisional and unfinished:
        from sweep.analysis.reducing import estimate_so_far

        estimate_so_far(opened, unfinished, workflow, where)
    return datasets.results(opened, provisional)


def open_series(store: Location) -> xr.Dataset:
    """Every measured series, lazily, over (*point axes, seed, start, sample).

    Values are floats, with NaN where nothing is written. The coordinate ``sweep`` counts the
    sweeps made before each sample. Every chunk is checked as it is read.
    """
    from sweep.store import series

    return series.open_series(Store.open(store))


def open_diagnostics(store: Location) -> xr.Dataset:
    """Each start's own estimates, their difference in σ, and the blocking tables by level."""
    return datasets.diagnostics(Store.open(store))


def open_progress(store: Location) -> xr.Dataset:
    """For each point: its `status`, and the sweeps `done` and `asked`, summed over its chains."""
    opened = Store.open(store)
    manifest, on_disk = opened.manifest, stored_sweeps(opened.files)
    done, asked = (np.zeros(tuple(map(len, manifest.axes.values())), np.int64) for _ in range(2))
    for key, ask in manifest.asks.items():
        point = manifest.point(key)
        for chain, samples in ask.lengths.items():
            sweeps = on_disk.get(manifest.chain(point, chain).index, 0)
            done[key] += sweeps
            asked[key] += max(sweeps, samples * point.every)
    dims = list(manifest.axes)
    counts = xr.Dataset(
        {"done": (dims, done), "asked": (dims, asked)},
        datasets.coordinates(manifest, manifest.axes),
    )
    return datasets.sort(counts).assign(status=datasets.results(opened).status)


def open_configurations(store: Location, **values: Any) -> xr.DataArray:
    """Each chain's last configuration, over (*point axes, seed, start, dim_0, ...).

    Choose values of axes by name, as in ``L=64``, so that all have one shape. The values are
    floats, with NaN for a chain that has not run.
    """
    opened = Store.open(store)
    manifest = opened.manifest
    axes = manifest.chain_axes
    chosen = {name: sorted(along) for name, along in axes.items()}
    for name, value in values.items():
        known = axes.get(name, [manifest.fixed.get(name)])
        if name not in axes | manifest.fixed:
            raise InputError(f"{name}: the store has no such axis; {suggestion(name, axes)}")
        if value not in known:
            raise InputError(
                f"{name}: the store has {', '.join(map(str, sorted(known)))}, not {value}"
            )
        chosen |= {name: [value]} if name in axes else {}

    found = {}
    for at in np.ndindex(*map(len, chosen.values())):
        key = tuple(
            axes[name].index(along[k]) for (name, along), k in zip(chosen.items(), at, strict=True)
        )
        stored = opened.chain(manifest.point(key[:-2]), key[-2:])
        if checkpoint := stored.latest(opened.known_length(key[:-2], key[-2:])):
            found[at] = checkpoint.state["arrays"][0]
    if len(shapes := {configuration.shape for configuration in found.values()}) != 1:
        problem = (
            f"they differ in shape; choose one {manifest.size}" if shapes else "there are none yet"
        )
        raise InputError(f"configurations: {problem}")
    shape, kind = shapes.pop(), np.result_type(np.float32, *{c.dtype for c in found.values()})
    stacked = np.full((*map(len, chosen.values()), *shape), np.nan, kind)
    for at, configuration in found.items():
        stacked[at] = configuration
    dims = [*axes, *(f"dim_{k}" for k in range(len(shape)))]
    array = xr.DataArray(stacked, datasets.coordinates(manifest, chosen), dims, "configuration")
    return array.squeeze([name for name in values if name in axes])
