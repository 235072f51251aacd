"""Trying a model's observables and results on made-up samples, so that a slip shows at once."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sweep.errors import InputError, SweepError
from sweep.models.bundle import Chain
from sweep.models.protocol import Dims, Model, Named, Parameters, Result
from sweep.models.shapes import Shape, dimensions, fits, lengths
from sweep.workflow.user_models import describe, unpickled

MAX_COMPONENTS = 2**22  # of one sample: a chain's bins then take a gigabyte
_SAMPLES = 3


class Described(NamedTuple):
    """A result without its function."""

    long_name: str
    units: str
    dims: Dims
    is_scalar: bool  # it is neither an array nor made from one


def scalar_results(model: Model, p: Parameters) -> dict[str, Described]:
    """The results that are derived from scalar observables."""
    return {name: _described(result, True) for name, result in model.results_at(p).items()}


def rehearse(model: Model, p: Parameters) -> None:
    """Raise an error unless scalar observables and results work on arrays of samples and means."""
    if not model.has_arrays(p):
        for name, values in _observe(model, p, dict.fromkeys(model.series_at(p), ())).items():
            if np.shape(values) not in ((), (_SAMPLES,)) or np.iscomplexobj(values):
                raise InputError(f"the observable '{name}' must have one real number per sample")
    model.derive(p)(np.ones((len(model.means_at(p)), 2)))


def can_reweight(model: Model, p: Parameters) -> bool:
    """Whether a point samples exp(-β H) for an H that its stored series give."""
    if not (hasattr(p, "beta") and model.hamiltonian):
        return False
    ones = Named({name: np.ones(1) for name, one in model.series_at(p).items() if not one.dims})
    try:
        return model.hamiltonian(ones, p) is not None
    except (Exception, SystemExit) as error:
        arrays = "; it receives only the series without dims" * model.has_arrays(p)
        raise InputError(f"the model's hamiltonian: {describe(error)}{arrays}") from None


def rehearse_arrays(shipped: bytes, values: Mapping[str, Any]) -> dict[str, Described]:
    """All the results of a model with arrays. This starts a chain, so it is for a child process.

    `InputError` is a slip in the model; another `SweepError` means that the chain does not start.
    """
    model: Model = unpickled(shipped)
    p = model.at(values)
    try:
        shapes = Chain(model, values, 0, model.starts_at(p)[0]).shapes
    except InputError:
        raise
    except Exception as error:
        raise SweepError(describe(error)) from None
    try:
        _check_size("series", shapes)
        means = _means(model, p, shapes)
        rehearse(model, p)
        arrays = model.array_results_at(p, [name for name, x in means.items() if np.ndim(x)])
        for name, result in arrays.items():
            _check_result(name, result, Named(means), p)
        return scalar_results(model, p) | {n: _described(r, False) for n, r in arrays.items()}
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the model's observables or results: {describe(error)}") from None


@np.errstate(all="ignore")
def _observe(
    model: Model, p: Parameters, shapes: Mapping[str, Shape], part: slice = slice(None)
) -> Mapping[str, Any]:
    """The observables of made-up samples. Small whole numbers suit the most functions."""
    rng = np.random.default_rng(0)
    samples = {name: rng.integers(1, 3, (_SAMPLES, *shape)) for name, shape in shapes.items()}
    for values in samples.values():
        values[-1] = 3 - values[0]  # so that the samples differ
    return model.observe({name: values[part] for name, values in samples.items()}, p)


def _means(model: Model, p: Parameters, shapes: Mapping[str, Shape]) -> dict[str, Any]:
    """Made-up means. Arrays are binned as they come, so an observable must not mix samples."""
    together, alone = _observe(model, p, shapes), _observe(model, p, shapes, slice(1))
    for name, values in together.items():
        if (
            np.shape(values)[:1] != (_SAMPLES,)
            or np.shape(alone[name]) != np.shape(values[:1])
            or np.iscomplexobj(values)
            or not np.allclose(values[:1], alone[name], equal_nan=True)
        ):
            raise InputError(
                f"the observable '{name}' must be real, and be formed from each sample alone; "
                "the first axis counts the samples"
            )
    _check_size("observables", {name: np.shape(values)[1:] for name, values in together.items()})
    return {name: np.mean(values, axis=0) for name, values in together.items()}


def _check_size(part: str, shapes: Mapping[str, Shape]) -> None:
    if (count := sum(map(math.prod, shapes.values()))) > MAX_COMPONENTS:
        raise InputError(
            f"the model's {part} have {count:,} numbers in a sample, "
            f"and the limit is {MAX_COMPONENTS:,}"
        )


@np.errstate(all="ignore")
def _check_result(name: str, result: Result, means: Named, p: Parameters) -> None:
    value = result.function(means, p)
    shape, declared = np.shape(value), lengths(result.dims).values()
    if np.iscomplexobj(value):
        raise InputError(f"the result '{name}' must be real")
    if result.dims and not fits(shape, list(declared)):
        raise InputError(f"the result '{name}' has the shape {shape}, which does not fit its dims")


def _described(result: Result, is_scalar: bool) -> Described:
    return Described(result.long_name, result.units, dimensions(result.dims), is_scalar)
