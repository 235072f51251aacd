"""The loop around a user's `step` and `measure`, compiled if they are."""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending
import numpy as np
from numba import types
from numpy.typing import NDArray


def sampling_loop(step: Callable[..., Any], measure: Callable[..., Any]) -> Callable[..., bool]:
    """A function that fills `rows`, and returns False if a measurement has the wrong shape."""

    def loop(state: Any, p: Any, rng: Any, every: int, rows: NDArray[np.float64]) -> bool:
        for sample in range(len(rows)):
            for _ in range(every):
                step(state, p, rng)
            if not _record(measure(state, p), rows, sample):
                return False
        return True

    if all(map(numba.extending.is_jitted, (step, measure))):
        compiled: Callable[..., bool] = numba.njit(loop, nogil=True)
        return compiled
    return loop


def _record(values: Any, rows: NDArray[np.float64], sample: int) -> bool:
    values = values if isinstance(values, tuple | list) else np.atleast_1d(values)
    if len(values) != rows.shape[1] or not all(isinstance(v, _REAL) for v in values):
        return False
    rows[sample] = values
    return True


_REAL = int, float, np.integer, np.floating, np.bool_


def _compiled_record(values: Any, rows: Any, sample: Any) -> Callable[..., bool]:
    """What `_record` does for each type of measurement that compiled code can return."""
    real = types.Integer, types.Float, types.Boolean
    if isinstance(values, real):
        return lambda values, rows, sample: _record((values,), rows, sample)
    if isinstance(values, types.BaseTuple) and all(isinstance(v, real) for v in values.types):

        def from_tuple(values: Any, rows: Any, sample: int) -> bool:
            if len(values) != rows.shape[1]:
                return False
            k = 0
            for value in literal_unroll(values):
                rows[sample, k] = value
                k += 1  # noqa: SIM113 (literal_unroll cannot be enumerated)
            return True

        return from_tuple
    if getattr(values, "ndim", 1) == 1 and isinstance(getattr(values, "dtype", None), real):

        def from_sequence(values: Any, rows: Any, sample: int) -> bool:
            for k in range(min(len(values), rows.shape[1])):
                rows[sample, k] = values[k]
            return bool(len(values) == rows.shape[1])

        return from_sequence
    return lambda values, rows, sample: False


literal_unroll = numba.literal_unroll
numba.extending.overload(_record, strict=False, jit_options={"forceinline": True})(_compiled_record)
