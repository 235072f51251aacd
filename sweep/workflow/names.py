"""The one schema of names and types: what a model may call its parts, and how it may store them.

A name is refused only where it would share a dataset or a table with another of the same name.
"""

import contextlib
import keyword
from collections.abc import Collection, Mapping

import numpy as np

from sweep.errors import InputError
from sweep.models.built_in import BUILT_IN
from sweep.models.protocol import Dims, Model, Series
from sweep.models.shapes import dimensions

DTYPES = ("int32", "int64", "float32", "float64")
SUFFIXES = ("_err", "_tau", "_tau_err")  # of the variables that come with each result

_CHAINS = {"seed", "start"}
_WORKFLOW = _CHAINS | {"name", "seeds", "sweeps"}
_SERIES = _CHAINS | {"sample", "sweep", "measure_every", "temperature"}
_RESULTS = {"status", "advice", "discarded", "sweeps", "starts_agree", "temperature"}
_RESULTS |= {"reduced_with", "_"}  # the column `chains` gives way to a user's of that name
_DIAGNOSTICS = {"result", "level", "by_start", "by_start_err", "starts_sigmas", "plain", "improved"}
_PROGRESS = {"done", "asked", "progress"}
_CONFIGURATIONS = {"snapshot", *(f"dim_{k}" for k in range(8))}

#: The names that sweep's own inputs and outputs have taken from each part of a model.
_TAKEN = {
    "parameter": _WORKFLOW,
    "axis": _SERIES | _RESULTS | _DIAGNOSTICS | _PROGRESS | _CONFIGURATIONS,
    "series": _SERIES,
    "result": _RESULTS | _CHAINS,
    "dimension": _SERIES | _RESULTS,
}


def check_parameters(model: Model) -> None:
    """Refuse a parameter that cannot be a key of a workflow and a field of ``p``."""
    for name in model.parameters:
        _check("parameter", name, {})
        if keyword.iskeyword(name) or name.startswith("_"):
            raise _refusal("parameter", name, "Python does not allow it as a field of p")


def check_series(name: str, series: Series) -> None:
    """Refuse a series that cannot be stored."""
    _check("series", name, {})
    if name.startswith("_"):
        raise _refusal("series", name, "names that begin with an underscore are sweep's own")
    if not isinstance(series, Series):
        raise InputError(f"the series '{name}' must be a sweep.Series, not {series!r}")
    _check_dtype(name, series.dtype)
    if isinstance(series.dims, list | tuple) and len(set(series.dims)) < len(series.dims):
        raise InputError(f"the series '{name}' needs a different name for each of its dims")
    for dim, given in dimensions(series.dims).items():
        is_length = isinstance(given, int | np.integer) and given > 0
        if not (given is None or is_length or (np.ndim(given) == 1 and len(given))):
            raise InputError(f"the dimension '{dim}' needs a length or a list of coordinates")


def check_names(
    axes: Collection[str], series: Mapping[str, Series], results: Mapping[str, Dims]
) -> None:
    """Refuse names that clash with each other or with ours. Results come with their dims."""
    of_axes = dict.fromkeys(axes, "an axis has that name")
    of_results = {
        f"{name}{suffix}": f"the result '{name}' needs that name"
        for name in results
        for suffix in SUFFIXES
    }
    for name in axes:
        _check("axis", name, of_results)
    for name in series:
        _check("series", name, of_axes)
    for name in results:
        _check("result", name, of_axes | of_results)
    clashes = of_axes | of_results | dict.fromkeys(results, "a result has that name")
    for dims in *(one.dims for one in series.values()), *results.values():
        for name in dimensions(dims):
            _check("dimension", name, clashes)


def check_coupled(model: Model, results: Collection[str], disorder: bool, tempering: bool) -> None:
    """Refuse the names that disorder and tempering take, and pairs without disorder."""
    taken = {"realization", "realizations", "quenched"} if disorder else set[str]()
    taken |= {"swap_rate", "round_trips"} if tempering else set()
    for name in taken & {*model.parameters, *results}:
        raise _refusal("parameter or result", name, "disorder or tempering uses that name")
    if model not in BUILT_IN.values() and (model.measure_pair or model.pair_series):
        if not (model.measure_pair and model.pair_series):
            raise InputError("the model's measure_pair and pair_series each need the other")
        if not disorder:
            raise InputError("the model's measure_pair needs its disorder")


def _check(part: str, name: str, clashes: Mapping[str, str]) -> None:
    if not (isinstance(name, str) and name.isidentifier()):
        raise _refusal(part, name, "use letters, digits and underscores")
    if name in _TAKEN[part]:
        raise _refusal(part, name, "sweep uses that name itself")
    if name in clashes:
        raise _refusal(part, name, clashes[name])


def _check_dtype(name: str, dtype: str) -> None:
    with contextlib.suppress(TypeError):
        if isinstance(dtype, str) and np.dtype(dtype) in DTYPES:
            return
    raise InputError(
        f"the series '{name}' cannot have the dtype {dtype!r}; "
        f"expected one of: {', '.join(map(repr, DTYPES))}"
    )


def _refusal(part: str, name: str, reason: str) -> InputError:
    article = "an" if part == "axis" else "a"
    return InputError(f"the model cannot have {article} {part} named '{name}': {reason}")
