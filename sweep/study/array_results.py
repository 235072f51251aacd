"""From the bins in a point's checkpoints to its array-valued results."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.models.protocol import Dims, Model, Named, Parameters, Result
from sweep.models.shapes import dimensions
from sweep.statistics.arrays import ArrayEstimator, Means, RunningBins
from sweep.store.arrays import ArrayResult

_ADVICE = {
    "slow": "are withheld, as the chains disagree on them or they change too slowly: run longer, "
    "or measure what is the same in every ordered state",
    "events": "are withheld, as a few rare events carry their variance: run longer",
    "undefined": "are withheld, as they are not finite numbers near these means",
    "frozen": "never changed, so that their error is unknown",
}


@np.errstate(all="ignore")
def array_results(
    model: Model, p: Parameters, chains: Sequence[RunningBins], first: int, tau: float
) -> dict[str, ArrayResult]:
    """The results after a cut of `first` samples; none if that leaves no whole bin."""
    estimator, found = ArrayEstimator(chains, first, tau), {}
    results = model.array_results_at(p, [name for name, shape in chains[0].shapes.items() if shape])
    series = {name: one.dims for name, one in model.series_at(p).items() if one.dims}
    for name, result in results.items() if estimator.samples else ():
        value, error, withheld, frozen = estimator.estimate(partial(_evaluate, result, p))
        dims = result.dims or _dims_of_shape(name, value.shape, series, model.shapes_at(p))
        coordinates = _coordinates(name, dims, value.shape)
        advice = " ".join(
            f"{mask.sum():,} of the {mask.size:,} components of {name} {_ADVICE[cause]}."
            for cause, mask in {**withheld, "frozen": frozen}.items()
            if mask.any()
        )
        hidden = np.flatnonzero(np.any(list(withheld.values()), axis=0))
        found[name] = ArrayResult(
            result.long_name, result.units, coordinates, value, error, hidden, advice
        )
    return found


def _evaluate(result: Result, p: Parameters, means: Means) -> Any:
    return result.function(Named(means), p)


def _dims_of_shape(
    name: str, shape: tuple[int, ...], series: Mapping[str, Dims], shapes: Mapping[str, Any]
) -> Dims:
    """Those of the series of this name or shape. Where that is ambiguous, they are its own."""
    alike = {other: dims for other, dims in series.items() if shapes[other] == shape}
    if name in alike:
        return alike[name]
    if len({tuple(dimensions(dims)) for dims in alike.values()}) == 1:
        return next(iter(alike.values()))
    return [f"{name}_{k}" for k in range(len(shape))]


def _coordinates(name: str, dims: Dims, shape: tuple[int, ...]) -> dict[str, Any]:
    """Each dimension's coordinates. One that declares no length takes that of the result."""
    declared, found = dimensions(dims), {}
    for (dim, given), length in zip(declared.items(), shape, strict=False):
        along = length if given is None else given
        found[dim] = np.asarray(along) if np.ndim(along) else np.arange(along)
    if tuple(map(len, found.values())) != shape or len(found) != len(declared):
        raise InputError(f"the result {name} has the shape {shape}, which does not fit its dims")
    return found
