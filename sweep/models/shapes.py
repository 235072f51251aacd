"""The dimensions of array-valued series: what a model declares, and what it measures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sweep.errors import ProtocolError
from sweep.models.protocol import Dims, Series

Shape = tuple[int, ...]


def dimensions(dims: Dims) -> dict[str, Any]:
    """For each dimension's name, its length or its coordinates; None if it has neither."""
    if isinstance(dims, Mapping):
        return dict(dims)
    return dict.fromkeys([dims] if isinstance(dims, str) else dims)


def lengths(dims: Dims) -> dict[str, int | None]:
    """Each dimension's length; None if it is not declared."""
    return {
        name: None if given is None else len(given) if np.ndim(given) else int(given)
        for name, given in dimensions(dims).items()
    }


def shapes_of(
    series: Mapping[str, Series], measure: Callable[[], Sequence[Any]]
) -> dict[str, Shape]:
    """The shape of one sample of each series. `measure` is called only if a length is missing."""
    declared: dict[str, dict[str, Any]] = {name: lengths(s.dims) for name, s in series.items()}
    shapes = {name: tuple(along.values()) for name, along in declared.items()}
    if any(None in shape for shape in shapes.values()):
        found = [np.shape(value) for value in measure()]
        if len(found) != len(shapes) or not all(map(fits, found, shapes.values())):
            raise ProtocolError(mismatch(shapes, tuple(measure())))
        shapes = dict(zip(series, found, strict=True))
    first: dict[str, int] = {}
    for name, shape in shapes.items():
        for dim, length in zip(declared[name], shape, strict=True):
            if first.setdefault(dim, length) != length:
                raise ProtocolError(
                    f"the dimension '{dim}' has the length {first[dim]}, but {length} in the "
                    f"series '{name}'; give that another dimension"
                )
    return shapes


def mismatch(shapes: Mapping[str, Shape], measured: Any) -> str:
    """Say how a measurement differs from the series that it is meant for."""
    values = measured if isinstance(measured, tuple | list) else [measured]
    if any(map(np.iscomplexobj, values)):
        return "'measure' must return real numbers; make two series of a complex one"
    if any(shapes.values()):
        wanted = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        found = ", ".join(str(np.shape(value)) for value in values)
        return f"'measure' must return the shapes {wanted.replace('None', 'n')}; it gave {found}"
    return (
        f"'measure' must return {len(shapes)} number(s), for {', '.join(shapes)}; it returned "
        f"the shape {np.array(measured, np.object_).shape}. An array needs Series(dims=...)"
    )


def fits(found: Shape, declared: Sequence[int | None]) -> bool:
    """Whether an array has the declared dimensions, with their lengths where those are known."""
    return len(found) == len(declared) and all(
        n > 0 and length in (None, n) for n, length in zip(found, declared, strict=True)
    )
