"""The loop around a user's `step` and `measure`, compiled if they are.

A sample is one row of floats: the series side by side, with each array flattened. The table
`shapes` has a line for each series: its number of dimensions, and then their lengths.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba import literal_unroll, types
from numba.extending import is_jitted, overload
from numpy.typing import NDArray

from sweep.jit import jitable


def sampling_loop(step: Callable[..., Any], measure: Callable[..., Any]) -> Callable[..., bool]:
    """A function that fills `rows`, and returns False if a measurement has the wrong shape."""

    def loop(state: Any, p: Any, rng: Any, every: int, rows: Any, shapes: Any) -> bool:
        for sample in range(len(rows)):
            for _ in range(every):
                step(state, p, rng)
            if not _record(measure(state, p), rows, sample, shapes):
                return False
        return True

    if is_jitted(step) and is_jitted(measure):
        compiled: Callable[..., bool] = numba.njit(loop, nogil=True)
        return compiled
    return loop


def shape_table(shapes: Sequence[tuple[int, ...]]) -> NDArray[np.int64]:
    """The series' shapes, in a form that compiled code can read."""
    most = max(map(len, shapes))
    return np.array([(len(shape), *shape, *[0] * (most - len(shape))) for shape in shapes])


def _record(values: Any, rows: NDArray[np.float64], sample: int, shapes: Any) -> bool:
    """Copy one measurement into its row."""
    if shapes.shape[1] == 1:  # no series is an array
        values = values if isinstance(values, tuple | list) else np.atleast_1d(values)
        if len(values) != len(shapes) or not all(isinstance(v, _NUMBERS) for v in values):
            return False
        rows[sample] = values
        return True
    arrays = [np.asarray(value) for value in by_series(values, len(shapes))]
    if [a.shape for a in arrays] != [tuple(lengths[:ndim]) for ndim, *lengths in shapes.tolist()]:
        return False
    if any(array.dtype.kind not in "biuf" for array in arrays):
        return False
    np.concatenate(arrays, axis=None, out=rows[sample])
    return True


def by_series(values: Any, count: int) -> Sequence[Any]:
    """A measurement as one entry for each of `count` series. A lone one needs no tuple."""
    return values if isinstance(values, tuple if count == 1 else tuple | list) else (values,)


_NUMBERS = int, float, np.integer, np.floating, np.bool_
_REAL = types.Integer, types.Float, types.Boolean


def _compiled_record(values: Any, rows: Any, sample: Any, shapes: Any) -> Callable[..., bool]:
    """What `_record` does for each type of measurement that compiled code can return."""

    def is_real(kind: Any) -> bool:
        return isinstance(kind.dtype if isinstance(kind, types.Array) else kind, _REAL)

    if isinstance(values, types.BaseTuple) and len(values) and all(map(is_real, values)):
        return _from_numbers if all(isinstance(v, _REAL) for v in values) else _from_arrays
    if getattr(values, "ndim", 1) == 1 and isinstance(getattr(values, "dtype", None), _REAL):
        return _from_sequence
    if is_real(values):
        return lambda values, rows, sample, shapes: _record((values,), rows, sample, shapes)
    return lambda values, rows, sample, shapes: False


def _from_numbers(values: Any, rows: Any, sample: int, shapes: Any) -> bool:
    if len(values) != rows.shape[1]:
        return False
    column = 0
    for value in literal_unroll(values):
        rows[sample, column] = value
        column += 1  # noqa: SIM113 (literal_unroll cannot be enumerated)
    return True


def _from_sequence(values: Any, rows: Any, sample: int, shapes: Any) -> bool:
    """One number for each series, or else the whole of a lone series of one dimension."""
    if len(values) != rows.shape[1] or shapes.shape[1] > (2 if len(shapes) == 1 else 1):
        return False
    for column in range(len(values)):
        rows[sample, column] = values[column]
    return True


def _from_arrays(values: Any, rows: Any, sample: int, shapes: Any) -> bool:
    if len(values) != len(shapes):
        return False
    series = column = 0
    for value in literal_unroll(values):
        column = _append(np.asarray(value), shapes[series], rows[sample], column)
        if column < 0:
            return False
        series += 1  # noqa: SIM113
    return True


@jitable
def _append(array: Any, shape: Any, row: Any, column: int) -> int:
    """Copy an array into a row, and return the next free column; -1 if its shape is wrong."""
    for k, found in enumerate((array.ndim, *array.shape)):
        if found != shape[k]:
            return -1
    for number in array.flat:
        row[column] = number
        column += 1
    return column


overload(_record, strict=False, jit_options={"forceinline": True})(_compiled_record)
