"""A workflow's parameters: those that are fixed, the axes, and the tables by size."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sweep.errors import InputError
from sweep.models.protocol import Model
from sweep.store.requests import size_key
from sweep.values import Positive, axis, scalar, tidy

_AXES_BY_SIZE = ("beta", "T")
_FIXED_BY_SIZE = ("update",)


class Grid(NamedTuple):
    """Every combination of the axes' values, with the other parameters fixed."""

    fixed: dict[str, Any]
    axes: dict[str, list[Any]]

    def sizes(self, size: str) -> list[str]:
        """Its keys in a table by size."""
        values = self.axes.get(size, [self.fixed.get(size)])
        return [size_key({size: value}, size) for value in values]


def read_grids(model: Model, fixed: dict[str, Any], axes: dict[str, Any]) -> list[Grid]:
    """The grid of the tables [model] and [grid]; or one for each size, if they differ by size."""
    for name in sorted(fixed.keys() & axes.keys()):
        raise InputError(f"{name}: it is under both [model] and [grid]")
    tables = {
        name: (f"{section}.{name}", given[name])
        for section, given in (("model", fixed), ("grid", axes))
        for name in (*_AXES_BY_SIZE, *_FIXED_BY_SIZE)
        if _is_by_size(given.get(name))
    }
    if not tables:
        return [_grid(model, fixed, axes)]
    fixed, axes = ({k: v for k, v in given.items() if k not in tables} for given in (fixed, axes))
    grids, size = [], model.size
    for value in _sizes(model, fixed, axes):
        key = size_key({size: value}, size)
        own_fixed, own_axes = dict(fixed), axes | ({size: value} if size in axes else {})
        for name, (where, table) in tables.items():
            home = own_axes if name in _AXES_BY_SIZE else own_fixed
            home[name] = entries_by_size(where, table, size, [key])[key]
        try:
            grids.append(_grid(model, own_fixed, own_axes))
        except InputError as error:
            raise InputError(f"{error} (at {size} = {key})") from None
    return grids


def spanned(grids: Sequence[Grid]) -> Grid:
    """The smallest grid that holds them all, with the fixed parameters of the first."""
    axes = {name: sorted({v for grid in grids for v in grid.axes[name]}) for name in grids[0].axes}
    return Grid(grids[0].fixed, axes)


def entries_by_size(
    where: str, table: Mapping[Any, Any], size: str, sizes: Sequence[str]
) -> dict[str, Any]:
    """A table's entries for these sizes, all of which it must have."""
    if "" in sizes:
        raise InputError(f"{where}: this model has no size, so it cannot be a table by size")
    entries = {size_key({size: scalar(where, k, float)}, size): v for k, v in table.items()}
    if missing := [value for value in sizes if value not in entries]:
        raise InputError(f"{where}: there is no entry for {size} = {', '.join(missing)}")
    return {value: entries[value] for value in sizes}


def _is_by_size(given: Any) -> bool:
    """A range is a table too, but its keys are words."""
    return isinstance(given, Mapping) and any(str(key)[:1].isdecimal() for key in given)


def _sizes(model: Model, fixed: dict[str, Any], axes: dict[str, Any]) -> list[Any]:
    size = model.size
    return (
        _values(size, model.parameters[size], fixed, axes) if size in model.parameters else [None]
    )


def _grid(model: Model, fixed: dict[str, Any], axes: dict[str, Any]) -> Grid:
    """Every fixed parameter's value and every axis's values, in the model's order."""
    if "T" not in model.parameters and "T" in fixed | axes:
        if "beta" in fixed | axes:
            raise InputError("beta, T: give one or the other, not both")
        if "T" in fixed:
            fixed = fixed | {"beta": 1 / scalar("model.T", fixed["T"], Positive)}
        else:
            axes = axes | {"beta": [tidy(1 / T) for T in axis("grid.T", axes["T"], Positive)]}
    grid = Grid({}, {})
    for name, known in model.parameters_for(fixed).items():
        if name in axes:
            grid.axes[name] = _values(name, known, fixed, axes)
        else:
            (grid.fixed[name],) = _values(name, known, fixed, axes)
    return grid


def _values(name: str, known: Any, fixed: dict[str, Any], axes: dict[str, Any]) -> list[Any]:
    """The values of one parameter, which is `known` to the model."""
    if name in axes:
        return axis(f"grid.{name}", axes[name], known.kind)
    if fixed.get(name) is not None:
        return [scalar(f"model.{name}", fixed[name], known.kind)]
    if known.default is ...:
        raise InputError(f"{name}: it is missing; give it under [grid] or [model]")
    return [known.default]
