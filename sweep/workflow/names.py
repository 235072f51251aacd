"""The one schema of names and types: what a model may call its parts, and how it may store them.

A name is refused only where it would share a dataset or a table with another of the same name.
"""

import contextlib
import keyword
from collections.abc import Collection, Mapping

import numpy as np

from sweep.errors import InputError
from sweep.models.protocol import Model, Result, Series
from sweep.models.shapes import dimensions

DTYPES = ("int32", "int64", "float16", "float32", "float64")
SUFFIXES = ("_err", "_tau", "_tau_err")  # of the variables that come with each result

_CHAINS = {"seed", "start"}
_WORKFLOW = _CHAINS | {"name", "seeds", "sweeps"}
_SERIES = _CHAINS | {"sample", "sweep", "measure_every", "temperature"}
_RESULTS = {"status", "advice", "discarded", "sweeps", "starts_agree", "temperature"}
_RESULTS |= {"chains", "reduced_with"}
_DIAGNOSTICS = {"result", "level", "by_start", "by_start_err", "starts_sigmas", "plain", "improved"}
_PROGRESS = {"done", "asked", "progress"}
_CONFIGURATIONS = {"configuration", "snapshot"}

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


def check_names(
    axes: Collection[str], series: Mapping[str, Series], results: Mapping[str, Result]
) -> None:
    """Refuse names that clash with each other or with ours, and types that cannot be stored."""
    parts: list[Series | Result] = [*series.values(), *results.values()]
    dims = {name: given for part in parts for name, given in dimensions(part.dims).items()}
    of_results = {
        f"{name}{suffix}": f"the result '{name}' needs that name"
        for name in results
        for suffix in SUFFIXES
    }
    of_axes = dict.fromkeys(axes, "an axis has that name")
    for name in axes:
        _check("axis", name, of_results)
    for name, one in series.items():
        _check("series", name, of_axes)
        _check_dtype(name, one.dtype)
    for name in results:
        _check("result", name, of_axes | of_results)
    of_values = dict.fromkeys([*series, *results], "a series or result has that name")
    for name, given in dims.items():
        _check("dimension", name, of_axes | of_results | of_values)
        is_length = isinstance(given, int | np.integer) and given > 0
        if not (given is None or is_length or (np.ndim(given) == 1 and len(given))):
            raise InputError(f"the dimension '{name}' needs a length or a list of coordinates")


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
