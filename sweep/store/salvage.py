"""Rebuilding the manifest of a format-1 store, which had only one, from its Zarr groups."""

import ast
import contextlib
from collections import defaultdict
from typing import Any

import numpy as np

from sweep.errors import DamageError
from sweep.store import encoding, groups
from sweep.store.files import PRIVATE, Files
from sweep.store.requests import Request, size_key

_BUILT_IN = ("ising", "potts", "xy", "heisenberg", "gas", "gaussian", "two-spin", "markov")


def manifest_1(files: Files) -> dict[str, Any]:
    """The content of the lost manifest. What was asked is taken to be what is there."""
    series, results = groups.read(files, "series"), groups.read(files, "results")
    fixed = {name: _value(text) for name, text in series.attrs.items()}
    model, first = fixed.pop("model"), series[next(iter(series.data_vars))]
    *names, _, _ = axes = {str(dim): series[dim].values.tolist() for dim in first.dims[:-1]}
    size = str(next(iter(series.measure_every.dims), "particles" if model == "gas" else "L"))
    sizes = axes.get(size, [fixed.get(size)])
    spacings = np.broadcast_to(series.measure_every, len(sizes)).tolist()
    _check_positions(files, {name: axes[name] for name in names}, results)
    return {
        "model": model,
        "code": "" if model in _BUILT_IN else "unknown",
        "stream": 1,
        "size": size,
        "fixed": fixed,
        "axes": {name: axes[name] for name in names},
        "seeds": axes["seed"],
        "starts": axes["start"],
        "measure_every": {
            size_key({size: v}, size): n for v, n in zip(sizes, spacings, strict=True)
        },
        "chunk": first.encoding["chunks"][-1],
        "samples": first.shape[-1],
        "series": {
            name: _labels(one) | {"dtype": str(one.encoding["dtype"])}
            for name, one in series.data_vars.items()
        },
        "results": {
            name: _labels(results[name]) for name in results if f"{name}_tau_err" in results
        },
        "labels": {name: dict(series[name].attrs) for name in names},
        "runs": [_requests(files, axes, fixed, size)],
    }


def _value(attribute: Any) -> Any:
    """A fixed parameter, which was written as text unless it was a number."""
    if isinstance(attribute, str) and attribute.startswith(("(", "[", "True", "False")):
        with contextlib.suppress(ValueError, SyntaxError):
            return ast.literal_eval(attribute)
    return attribute


def _labels(variable: Any) -> dict[str, str]:
    return {key: variable.attrs.get(key, "") for key in ("long_name", "units")}


def _check_positions(files: Files, axes: dict[str, list[Any]], results: Any) -> None:
    """The series' coordinates may have been overwritten too. The results are labelled apart."""
    for key, record in encoding.unpack(files.get(f"{PRIVATE}/results")).items():
        at = {name: along[k] for (name, along), k in zip(axes.items(), key, strict=True)}
        shown = results[record["names"][0]].sel(at).item()
        if not np.isnan(shown) and shown != record["numbers"][0, 0]:
            raise DamageError("its groups disagree")


def _requests(
    files: Files, axes: dict[str, list[Any]], fixed: dict[str, Any], size: str
) -> list[Request]:
    """One for the seeds of each point and start that are equally long."""
    longest: dict[tuple[int, ...], int] = defaultdict(int)
    for key in sorted(files.walk(f"{PRIVATE}/chains")):
        index, sweeps = key.split("/")[-2:]
        at = tuple(map(int, index.split(".")))
        longest[at] = max(longest[at], int(sweeps))
    alike = defaultdict(list)
    for (*point, seed, start), length in longest.items():
        alike[tuple(point), start, length].append(axes["seed"][seed])
    requests = []
    for (point_key, start, length), seeds in alike.items():
        along = {
            name: values[k] for (name, values), k in zip(axes.items(), point_key, strict=False)
        }
        grid, lengths = {n: [v] for n, v in along.items()}, {size_key(fixed | along, size): length}
        requests.append(Request(grid, seeds, [axes["start"][start]], lengths, None, {}, lengths))
    return requests
