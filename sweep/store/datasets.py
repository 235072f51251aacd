"""A store's results, as xarray datasets over its sorted axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from sweep.store.manifest import Manifest
from sweep.store.records import QUOTABLE
from sweep.store.store import Store

_NOTES = {
    "discarded": {"long_name": "thermalisation cut", "units": "sweeps per chain"},
    "sweeps": {"long_name": "length of the shortest chain used", "units": "sweeps per chain"},
    "starts_agree": {"long_name": "whether the starts agree: 1, 0, or NaN if not tested"},
}


def coordinates(manifest: Manifest, axes: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """Labelled coordinates for these axis values, with the temperature along β."""
    found: dict[str, Any] = {
        name: (
            name,
            np.array(values, object if isinstance(values[0], str) else None),
            manifest.labels.get(name, {}),
        )
        for name, values in axes.items()
    }
    if "beta" in axes and not isinstance(axes["beta"][0], str):
        temperatures = [float(f"{1 / beta:.14g}") if beta else np.inf for beta in axes["beta"]]
        found["temperature"] = (
            "beta",
            temperatures,
            {"long_name": "temperature T", "units": "energy"},
        )
    return found


def attributes(manifest: Manifest) -> dict[str, Any]:
    """The model and its fixed parameters, in types that any file format can hold."""
    fixed = {
        k: v if type(v) in (int, float, str) else str(v)
        for k, v in manifest.fixed.items()
        if v is not None
    }
    return {"model": manifest.model, **fixed}


def result_variables(
    manifest: Manifest, name: str, dims: Sequence[str], numbers: Any
) -> dict[str, Any]:
    """A result's value and error and, if `numbers` has four rows, its τ and the error of that."""
    labels = manifest.results[name]
    what, units = labels["long_name"] or name, labels["units"]
    kinds = {
        name: (what, units),
        f"{name}_err": (f"standard error of {what}", units),
        f"{name}_tau": (f"τ_int of {what}", "sweeps"),
        f"{name}_tau_err": (f"standard error of τ_int of {what}", "sweeps"),
    }
    return {
        variable: (tuple(dims), values, {"long_name": text} | ({"units": unit} if unit else {}))
        for (variable, (text, unit)), values in zip(kinds.items(), numbers, strict=False)
    }


def results(store: Store, provisional: bool = False) -> xr.Dataset:
    """Every point's results. Unless `provisional`, those that cannot be trusted are NaN."""
    manifest, dims = store.manifest, list(store.manifest.axes)
    shape, column = (
        tuple(map(len, manifest.axes.values())),
        {n: k for k, n in enumerate(manifest.results)},
    )
    numbers = np.full((*shape, 4, len(column)), np.nan)
    status, advice = np.full(shape, "not_requested", object), np.full(shape, "", object)
    notes = {
        "discarded": np.zeros(shape, int),
        "sweeps": np.zeros(shape, int),
        "starts_agree": np.full(shape, np.nan),
    }
    for key in manifest.asks:
        status[key], record = store.status(key), store.records.get(key)
        if status[key] == "incomplete":
            advice[key] = "Its chains have not all run: run the workflow again, or let it finish."
        if record and (provisional or status[key] != "incomplete"):
            advice[key] = advice[key] or record.advice
            for name, values in notes.items():
                values[key] = getattr(record, name)
            if provisional or status[key] in QUOTABLE:
                numbers[key][:, [column[name] for name in record.names]] = record.numbers
    variables: dict[str, Any] = {}
    for name, k in column.items():
        variables |= result_variables(manifest, name, dims, np.moveaxis(numbers[..., k], -1, 0))
    variables["status"] = dims, status, {"long_name": "status"}
    variables["advice"] = dims, advice, {"long_name": "what is wrong, and what to do"}
    variables |= {name: (dims, values, _NOTES[name]) for name, values in notes.items()}
    return sort(xr.Dataset(variables, coordinates(manifest, manifest.axes), attributes(manifest)))


def diagnostics(store: Store) -> xr.Dataset:
    """Each start's estimates, how far the starts differ, and the blocking tables."""
    manifest, dims = store.manifest, list(store.manifest.axes)
    shape, names = tuple(map(len, manifest.axes.values())), list(manifest.results)
    levels = max((record.blocking.shape[2] for record in store.records.values()), default=0)
    by_start: Any = np.full((2, *shape, len(manifest.starts), len(names)), np.nan)
    blocking: Any = np.full((2, *shape, len(names), max(levels, 1)), np.nan, np.float32)
    sigmas = np.full(shape, np.nan)
    for key, record in store.records.items():
        columns, sigmas[key] = [names.index(name) for name in record.names], record.starts_sigmas
        for start, values in record.by_start.items():
            by_start[:, *key, manifest.starts.index(start)][:, columns] = values
        if record.blocking.size:
            blocking[:, *key][:, columns, : record.blocking.shape[2]] = record.blocking.swapaxes(
                0, 1
            )
    variables = {
        "by_start": (
            (*dims, "start", "result"),
            by_start[0],
            {"long_name": "estimate from one start"},
        ),
        "by_start_err": (
            (*dims, "start", "result"),
            by_start[1],
            {"long_name": "its standard error"},
        ),
        "starts_sigmas": (
            dims,
            sigmas,
            {"long_name": "largest difference between starts", "units": "σ"},
        ),
        "plain": ((*dims, "result", "level"), blocking[0], {"long_name": "n · error², plain"}),
        "improved": (
            (*dims, "result", "level"),
            blocking[1],
            {"long_name": "n · error², improved"},
        ),
    }
    axes: dict[str, Sequence[Any]] = {
        **manifest.axes,
        "start": manifest.starts,
        "result": names,
        "level": range(max(levels, 1)),
    }
    return sort(xr.Dataset(variables, coordinates(manifest, axes), attributes(manifest)))


def sort(dataset: xr.Dataset) -> xr.Dataset:
    """Sort the axes, which a store keeps in the order that their values were first asked for."""
    unsorted = [str(n) for n, index in dataset.indexes.items() if not index.is_monotonic_increasing]
    return dataset.sortby([name for name in unsorted if name != "result"])
