"""A store's results, as xarray datasets over its sorted axes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from sweep.errors import InputError
from sweep.status import QUOTABLE
from sweep.store.arrays import read_arrays
from sweep.store.manifest import Manifest
from sweep.store.records import Record
from sweep.store.store import Store

_NOTES = {
    "discarded": {"long_name": "thermalisation cut", "units": "sweeps per chain"},
    "sweeps": {"long_name": "length of the shortest chain used", "units": "sweeps per chain"},
    "starts_agree": {"long_name": "whether the starts agree: 1, 0, or NaN if not tested"},
    "chains": {"long_name": "number of chains used"},
    "realizations": {"long_name": "number of realizations averaged over"},
    "reduced_with": {"long_name": "the start or cut that `reduce` chose, if any"},
}
_INCOMPLETE = (
    "It is not finished: let the run finish, or run the workflow again. "
    "If the point fails, the run says why."
)
_UNDER_WAY = "A {} of this store has not ended: give that command again, or let it finish."
_FINAL = "Its series were dropped, so it cannot go on: drop the point to run it afresh."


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
    """The model, its fixed parameters, and whether β was given as T, in plain types."""
    fixed = {
        k: v if type(v) in (int, float, str) else str(v)
        for k, v in (manifest.fixed | _updates(manifest)).items()
        if v is not None
    }
    given = {"given_in": "T"} if manifest.in_temperature else {}
    return {"model": manifest.model, **fixed, **given}


def _updates(manifest: Manifest) -> dict[str, Any]:
    """If sizes have their own update: "metropolis at L = 8, 16; wolff at L = 32"."""
    sizes = defaultdict(list)
    for size in sorted(manifest.axes[manifest.size]) if manifest.updates else ():
        sizes[manifest.values({manifest.size: size})["update"]].append(str(size))
    if len(sizes) < 2:
        return {"update": next(iter(sizes))} if sizes else {}
    shares = (f"{update} at {manifest.size} = {', '.join(at)}" for update, at in sizes.items())
    return {"update": "; ".join(shares)}


def choices(store: Store) -> dict[str, str]:
    """The attribute that tells of a start or cut that `reduce` chose for any point; else none."""
    requested = store.manifest.requested
    found = {record.choices(requested[key]) for key, record in store.finished()} - {""}
    return {"reduced_with": "; ".join(sorted(found))} if found else {}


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
    manifest, dims, shape = store.manifest, list(store.manifest.axes), store.manifest.shape
    column = {name: k for k, name in enumerate(manifest.results)}
    numbers: Any = np.full((4, *shape, len(column)), np.nan)
    status, advice = np.full(shape, "not_requested", object), np.full(shape, "", object)
    notes: dict[str, Any] = {name: np.zeros(shape, int) for name in _NOTES}
    notes |= {"starts_agree": np.full(shape, np.nan), "reduced_with": np.full(shape, "", object)}
    remedy = _UNDER_WAY.format(manifest.under_way) if manifest.under_way else _INCOMPLETE
    for key in manifest.requested:
        status[key], advice[key] = "incomplete", remedy
    for key, record in store.records.items():
        if finished := record.answers(request := manifest.requested[key]):
            status[key], advice[key] = record.status, f"{record.advice} {record.remark}".strip()
            if manifest.freed and record.status not in QUOTABLE and manifest.point(key).freed:
                advice[key] += f" {_FINAL}"
        if finished or provisional:
            for name in "discarded", "sweeps", "starts_agree":
                notes[name][key] = getattr(record, name)
            notes["chains"][key] = len(record.used) * max(record.realizations, 1)
            notes["realizations"][key] = record.realizations
            notes["reduced_with"][key] = record.choices(request)
            rows, columns = _columns(record, column, provisional)
            found = np.array([record.value, record.error, record.tau, record.tau_error])
            numbers[:, *key][:, columns] = found[:, rows]
    variables: dict[str, Any] = {}
    for name, k in column.items():
        variables |= result_variables(manifest, name, dims, numbers[..., k])
    variables["status"] = dims, status, {"long_name": "status"}
    variables["advice"] = dims, advice, {"long_name": "what is wrong, and what to do"}
    if not manifest.blocks:
        del notes["realizations"]
    taken = {*variables, *dims}  # an older store may have given one of these names to a result
    variables |= {name: (dims, x, _NOTES[name]) for name, x in notes.items() if name not in taken}
    return sort(xr.Dataset(variables, coordinates(manifest, manifest.axes), attributes(manifest)))


def _columns(
    record: Record, column: Mapping[str, int], provisional: bool
) -> tuple[list[int], list[int]]:
    """Where the results that may be shown stand in a record, and in the dataset."""
    rows = [
        k
        for k, name in enumerate(record.names)
        if name in column and (provisional or record.quotes(name))
    ]
    return rows, [column[record.names[k]] for k in rows]


def diagnostics(store: Store) -> xr.Dataset:
    """Each start's estimates, how far the starts differ, and the blocking tables."""
    manifest, dims, shape = store.manifest, list(store.manifest.axes), store.manifest.shape
    column = {name: k for k, name in enumerate(manifest.results)}
    by_start: Any = np.full((2, *shape, len(manifest.starts), len(column)), np.nan)
    deepest = (manifest.samples * len(manifest.seeds) * len(manifest.starts)).bit_length()
    blocking: Any = np.full((2, *shape, len(column), deepest), np.nan, np.float32)
    sigmas, levels = np.full(shape, np.nan), 1
    for key, record in store.records.items():
        (rows, columns), sigmas[key] = _columns(record, column, True), record.starts_sigmas
        for start in record.by_start.keys() & manifest.starts:
            at = manifest.starts.index(start)
            by_start[:, *key, at][:, columns] = record.by_start[start][:, rows]
        if record.blocking.size:
            table = record.blocking[rows, :, :deepest].swapaxes(0, 1)
            blocking[:, *key][:, columns, : table.shape[2]] = table
            levels = max(levels, table.shape[2])
    starts, tables = (*dims, "start", "result"), (*dims, "result", "level")
    variables = {
        "by_start": (starts, by_start[0], {"long_name": "estimate from one start"}),
        "by_start_err": (starts, by_start[1], {"long_name": "its standard error"}),
        "starts_sigmas": (dims, sigmas, {"long_name": "difference between starts", "units": "σ"}),
        "plain": (tables, blocking[0, ..., :levels], {"long_name": "n · error², plain"}),
        "improved": (tables, blocking[1, ..., :levels], {"long_name": "n · error², improved"}),
    }
    axes: dict[str, Sequence[Any]] = {
        **manifest.axes,
        "start": manifest.starts,
        "result": list(column),
        "level": range(levels),
    }
    return sort(xr.Dataset(variables, coordinates(manifest, axes), attributes(manifest)))


def arrays(
    store: Store, axes: Mapping[str, list[Any]], provisional: bool, by_realization: bool = False
) -> xr.Dataset:
    """The array-valued results at these values of the axes: those `by_realization`, or the rest."""
    manifest, shape = store.manifest, tuple(map(len, axes.values()))
    status, variables, own = np.full(shape, "", object), dict[str, Any](), dict[str, Any]()
    if by_realization:
        counts = (record.realizations for _, record in store.records.items())
        own["realization"] = np.arange(max(counts, default=0))
    advice = np.full(shape, "", object)
    for at in np.ndindex(shape):
        key = manifest.key({n: along[k] for (n, along), k in zip(axes.items(), at, strict=True)})
        status[at], record = store.status(key), store.records.get(key)
        if not record or record.arrays is None:
            continue
        for name, result in read_arrays(store.files, manifest.point(key), record.arrays).items():
            if name.startswith("_") or by_realization != ("realization" in result.coordinates):
                continue
            for dim, along in result.coordinates.items():
                if dim != "realization" and not np.array_equal(own.setdefault(dim, along), along):
                    raise InputError(
                        f"{name}: its {dim} differs between points; choose one {manifest.size}"
                    )
            reason = f"{advice[at]} {result.advice}" if status[at] in QUOTABLE else record.advice
            advice[at], shown = reason.strip(), result if provisional else result.quoted()
            what = result.long_name or name
            for variable, text, values in (
                (name, what, shown.value),
                (f"{name}_err", f"standard error of {what}", shown.error),
            ):
                if variable not in variables:
                    labels = {"long_name": text} | ({"units": result.units} if result.units else {})
                    empty = np.full((*shape, *(len(own[d]) for d in result.coordinates)), np.nan)
                    variables[variable] = xr.Variable([*axes, *result.coordinates], empty, labels)
                if provisional or status[at] in QUOTABLE:
                    variables[variable].data[*at, *map(slice, values.shape)] = values
    if not variables:
        raise InputError(
            "there are no array-valued results here; they take correlation_function = true, "
            "or a series with dims, and a finished point"
        )
    variables["status"] = list(axes), status, {"long_name": "status"}
    variables["advice"] = list(axes), advice, {"long_name": "what is wrong, and what to do"}
    return xr.Dataset(variables, coordinates(manifest, axes) | own, attributes(manifest))


def sort(dataset: xr.Dataset) -> xr.Dataset:
    """Sort the axes, which a store keeps in the order that their values were first asked for."""
    unsorted = [str(n) for n, index in dataset.indexes.items() if not index.is_monotonic_increasing]
    return dataset.sortby([name for name in unsorted if name != "result"])
