"""The array results of a disordered ladder: each realization's values, P(q), and the evidence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sweep.statistics.binning import Floats
from sweep.statistics.disorder import Resampled
from sweep.statistics.ladders import Flow
from sweep.store.arrays import ArrayResult
from sweep.study.ladder_results import flow_arrays
from sweep.study.realizations import Realizations

# The results with each of `BLOCKS` groups of realizations left out, after those with none left out.
REPLICAS, BLOCKS = "_replicas", 256
DRIFT = "_drift"  # each result in three windows of time, less its value in the last of them
IDENTITY = "_identity"  # in the same windows, what should be 0 with Gaussian bonds
OVERLAP_DISTRIBUTION = "overlap_distribution"
_FEWEST_BLOCKS = 16  # for an error of P(q)


def disorder_arrays(
    seen: Realizations, flow: Flow | None, every: int
) -> Iterator[dict[str, ArrayResult]]:
    """Those of each rung in turn."""
    of_ladder = {REPLICAS: _replicas(seen)} | _by_window(seen, every)
    if seen.overlaps.count:
        of_ladder[OVERLAP_DISTRIBUTION] = _overlap_distribution(seen)
    for k in range(seen.own.shape[1]):
        found = {
            name: ArrayResult(x.long_name, x.units, x.coordinates, x.value[k], x.error[k])
            for name, x in of_ladder.items()
        }
        for name, values in zip(seen.own_names, seen.own[:, k], strict=True):
            result = seen.results[name]
            found[name] = _by_realization(result.long_name, result.units, values)
        if flow:
            found |= flow_arrays(flow, k)
            found["round_trips"] = _by_realization("round trips per replica", "1", flow.trips)
        yield found


def _by_realization(long_name: str, units: str, values: Floats) -> ArrayResult:
    return _without_errors(long_name, units, {"realization": np.arange(len(values))}, values)


def _without_errors(what: str, units: str, along: dict[str, Any], values: Floats) -> ArrayResult:
    return ArrayResult(what, units, along, values, np.broadcast_to(np.nan, values.shape))


def _replicas(seen: Realizations) -> ArrayResult:
    """A group without realizations leaves the values as they are."""
    results, _ = seen.averages(seen.spans.kept, BLOCKS)
    values = np.repeat(results.value[..., None], 1 + BLOCKS, axis=-1)
    values[..., 1 : results.freedom + 2] = results.left_out
    along = {"result": list(seen.results), "replica": np.arange(1 + BLOCKS)}
    return _without_errors("jackknife replicas", "", along, values.swapaxes(0, 1))


def _by_window(seen: Realizations, every: int) -> dict[str, ArrayResult]:
    spans = seen.spans.eighth, seen.spans.quarter, seen.spans.half
    results = [seen.averages(span)[0] for span in spans]
    along = {"sweep": [every * span.end for span in spans]}
    value, error = _stacked([one - results[-1] for one in results])
    found = {DRIFT: ArrayResult("drift", "", along | {"result": list(seen.results)}, value, error)}
    if residuals := [residual for span in spans if (residual := seen.identity(span))]:
        found[IDENTITY] = ArrayResult("residual", "energy", along, *_stacked(residuals)[..., 0])
    return found


def _stacked(windows: list[Resampled]) -> Floats:
    """[value or error, rung, window, quantity]."""
    return np.array([[x.value, x.plain_error] for x in windows]).transpose(1, 3, 0, 2)


def _overlap_distribution(seen: Realizations) -> ArrayResult:
    """Over whole blocks, with errors from their spread if there are enough."""
    counts = seen.overlaps.resampled()
    bins = counts.value.shape[1]
    density = counts.map(lambda n: bins / 2 * n / n.sum(axis=1, keepdims=True))
    enough = seen.overlaps.count >= _FEWEST_BLOCKS
    error = density.plain_error if enough else np.full_like(density.value, np.nan)
    along = {"q": (2 * np.arange(bins) + 1) / bins - 1}
    return ArrayResult("distribution of the overlap, P(q)", "1", along, density.value, error)
