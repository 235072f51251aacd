"""Going through a grid's points before anything runs: each is checked, and its parts noted."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.models.built_in import BUILT_IN
from sweep.models.protocol import Model, Parameters, Result, Series
from sweep.text import label
from sweep.workflow.names import check_names
from sweep.workflow.user_models import describe


def survey(
    model: Model, fixed: Mapping[str, Any], grid: Mapping[str, Sequence[Any]]
) -> tuple[dict[str, Series], dict[str, Result]]:
    """Check each point, and return the series and results that any of them has."""
    series: dict[str, Series] = {}
    results: dict[str, Result] = {}
    others = {name: along for name, along in grid.items() if name != "beta"}
    further = grid.get("beta", ())[1:]
    parts = model.series, model.results or model.observables
    beta_matters = model not in BUILT_IN.values() and any(map(callable, parts))
    for values in itertools.product(*others.values()):
        point = {name: along[0] for name, along in grid.items()}
        first = model.at({**fixed, **point, **dict(zip(others, values, strict=True))})
        for p in first, *(first._replace(beta=beta) for beta in further):
            check_point(model, p, grid)
            if p is first or beta_matters:
                _gather(model, p, series, results)
    if not series or not results:
        raise InputError("the model needs at least one series and one result")
    check_names(grid, series, results)
    return series, results


def check_point(model: Model, p: Parameters, axes: Collection[str]) -> None:
    """Let the model refuse a point, which is named by these axes."""
    try:
        if model.check:
            model.check(p)
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, ValueError) else f"the model's check: {describe(error)}"
        where = f" (at {label({name: getattr(p, name) for name in axes})})" if axes else ""
        raise InputError(f"{reason}{where}") from None


def _gather(
    model: Model, p: Parameters, series: dict[str, Series], results: dict[str, Result]
) -> None:
    """Add a point's series and results to those that are known."""
    try:
        for name, one in model.series_at(p).items():
            if not isinstance(one, Series):
                raise InputError(f"the series '{name}' must be a sweep.Series, not {one!r}")
            if series.setdefault(name, one).dtype != one.dtype:
                raise InputError(f"the series '{name}' must have one dtype at all points")
        found = model.results_at(p)
        if not found.keys() <= results.keys():
            model.derive(p)(np.ones((len(model.means_at(p)), 2)))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the model's results must work on arrays of means: {describe(error)}"
        ) from None
    results |= found
