"""Trying a user's formulas on made-up numbers, to refuse their mistakes before any reading."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sweep.errors import InputError, suggestion
from sweep.models.protocol import Model, Named, Parameters, Result, mean_of
from sweep.store.identities import Point
from sweep.store.manifest import Manifest
from sweep.study.formulas import DerivedModel, Formulas, Observables, as_floats
from sweep.workflow.names import check_names
from sweep.workflow.user_models import describe

_MADE_UP = np.array([2.0, 3.0, 7.0])
_OTHER_VARIABLES = ("chains", "realizations")  # of the dataset, which a model's own result may hide
_WEIGHTED = (
    "these samples count only with their weights, so their plain means and histograms would be "
    "wrong; use an update that samples the distribution itself"
)


class _Watched(Named):
    """Notes which names are read, and says which there are if one is wrong."""

    def __init__(self, values: Mapping[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self.__dict__["_read"] = read

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise _UnknownError(f"nothing is named '{name}'; {suggestion(name, list(self))}")
        self.__dict__["_read"].add(name)
        return super().__getitem__(name)

    __getattr__ = __getitem__

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default


class _UnknownError(AttributeError):
    """A formula reads a name that it was not given."""


def with_formulas(
    model: Model,
    manifest: Manifest,
    points: Iterable[Point],
    results: Mapping[str, Any] | None,
    observables: Observables | None,
) -> DerivedModel:
    """The model with these formulas, which have been found to work at these points."""
    if observables is not None and not callable(observables):
        raise InputError("observables: expected one function (series, p) that returns a dict")
    given = None if results is None and observables else _as_results(results)
    needed, taken = set[str](), set[str]()
    for point in points:
        p = model.at(manifest.values(point.along))
        if model.is_weighted and model.is_weighted(p):
            raise InputError(_WEIGHTED)
        own, made = model.means_at(p), _observed(model, p, observables)
        given = given or {name: mean_of(name, name) for name in made}
        series = [name for name, one in model.series_at(p).items() if not one.dims]
        read = set[str]()
        for name, result in given.items():
            means = {n: _MADE_UP + k for k, n in enumerate([*own, *series, *made])}
            _try(f"the result '{name}'", _named(result), means, p, read, "set of means")
        needed |= {name for name in read if name in made or name not in own}
        taken |= set(own)
    given = given or {}
    check_names(manifest.axes, {}, dict.fromkeys(given, ()))
    inner_results = _inner(given, {*manifest.results, *manifest.axes})
    return DerivedModel.of(
        model, Formulas(given, observables, inner_results, _inner(sorted(needed), taken))
    )


def _as_results(results: Any) -> dict[str, Result]:
    if not (isinstance(results, Mapping) and results):
        raise InputError('results: expected a dict such as {"e": lambda mean, p: mean.e}')
    found = {}
    for name, given in results.items():
        result = given if isinstance(given, Result) else Result(given)
        if not callable(result.function) or result.dims:
            raise InputError(f"results: '{name}' must be a function (mean, p) that gives a number")
        if name in _OTHER_VARIABLES:
            raise InputError(f"results: sweep uses the name '{name}' itself")
        found[name] = replace(result, long_name=result.long_name or str(name))
    return found


def _named(result: Result) -> Observables:
    return lambda mean, p: {"it": result.function(mean, p)}


def _inner(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    return {name: f"your {name}" if name in taken else name for name in names}


def _observed(model: Model, p: Parameters, observables: Observables | None) -> list[str]:
    """The names of the user's observables."""
    if observables is None:
        return []
    series = {name: _MADE_UP for name, one in model.series_at(p).items() if not one.dims}
    known = dict.fromkeys(model.observables_at(p), _MADE_UP) | as_floats(series)
    return _try("observables", observables, known, p, set(), "sample")


@np.errstate(all="ignore")
def _try(
    what: str,
    function: Callable[[Named, Parameters], Any],
    values: Mapping[str, Any],
    p: Parameters,
    read: set[str],
    each: str,
) -> list[str]:
    """The names that a function returns. Each must have a number for each of the values given.

    The arrays that it will meet are cut anywhere, so one entry must not depend on the others.
    """
    try:
        whole = function(_Watched({n: x.copy() for n, x in values.items()}, read), p)
        part = function(_Watched({n: x[1:].copy() for n, x in values.items()}, read), p)
    except _UnknownError as error:
        raise InputError(f"{what}: {error}") from None
    except Exception as error:
        raise InputError(f"{what}, given arrays and p, raised {describe(error)}") from None
    if not (isinstance(whole, Mapping) and all(isinstance(name, str) for name in whole)):
        raise InputError(f"{what}: it must return a dict of arrays, by name")
    for name in whole:
        found, alone = np.asarray(whole[name]), np.asarray(part[name])
        is_numeric = found.dtype.kind in "biuf" and found.shape == _MADE_UP.shape
        if not (
            is_numeric and alone.shape == (2,) and np.allclose(found[1:], alone, 1e-9, 0, True)
        ):
            raise InputError(
                f"{what}: {name if name == 'it' else repr(name)} must be one real number for "
                f"each {each}, whatever the others in the array are"
            )
    return list(whole)
