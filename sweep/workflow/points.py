"""Going through a grid's points before anything runs: each is checked, and its parts noted."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sweep.errors import InputError, SweepError
from sweep.execution import sandbox
from sweep.models.protocol import Model, Parameters, Series
from sweep.text import label
from sweep.workflow import names, rehearsal
from sweep.workflow.coupling import families
from sweep.workflow.dry_runs import dry_run
from sweep.workflow.grids import Grid
from sweep.workflow.rehearsal import Described
from sweep.workflow.user_models import describe, is_built_in, pickled

CALL_SECONDS = 60  # for a user's functions at one point; compiling does not count


def survey(model: Model, grids: Sequence[Grid]) -> tuple[dict[str, Series], dict[str, Described]]:
    """Check each point, and return the series and scalar results that any of them has."""
    found, axes = _Parts(model), list(grids[0].axes)
    if found.users:
        dry_run("the model's check, observables or results", CALL_SECONDS, _dry_walk, model, grids)
        if model.hamiltonian:
            dry_run("the model's hamiltonian", CALL_SECONDS, _call_hamiltonian, model, grids)
    _walk(found, grids)
    if found.failure and not found.results:
        raise InputError(f"the model does not start: {found.failure}")
    names.check_names(axes, found.series, {n: one.dims for n, one in found.results.items()})
    scalars = {name: result for name, result in found.results.items() if result.is_scalar}
    if not scalars or all(series.dims for series in found.series.values()):
        raise InputError(
            "the model needs at least one series and one result that are single numbers"
        )
    return found.series, scalars


def _walk(found: "_Parts", grids: Sequence[Grid]) -> None:
    model, axes = found.model, list(grids[0].axes)
    beta_matters = found.users and any(
        map(callable, (model.series, model.results or model.observables))
    )
    for grid in grids:
        further = grid.axes.get("beta", [])[1:]
        for first in families(model, [grid]):
            for p in first, *(first._replace(beta=beta) for beta in further):
                sandbox.heartbeat()
                check_point(model, p, axes)
                if p is first or beta_matters:
                    found.add(p, p is first)


def _dry_walk(model: Model, grids: Sequence[Grid]) -> None:
    _walk(_Parts(model, is_dry=True), grids)


def _call_hamiltonian(model: Model, grids: Sequence[Grid]) -> None:
    for p in families(model, grids):
        sandbox.heartbeat()
        rehearsal.can_reweight(model, p)


def check_first(model: Model, p: Parameters) -> None:
    """Check a grid's first point, before anything else is asked of it."""
    if model.check and not is_built_in(model):
        dry_run("the model's check", CALL_SECONDS, _check_values, model, p._asdict())
    check_point(model, p, ())


def _check_values(model: Model, values: Mapping[str, Any]) -> None:
    check_point(model, model.at(values), ())


def check_point(model: Model, p: Parameters, axes: Collection[str]) -> None:
    """Let the model refuse a point, which is named by these axes."""
    try:
        if model.check:
            model.check(p)
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, ValueError) else f"the model's check: {describe(error)}"
        where = f" (at {label({name: getattr(p, name) for name in axes})})" if axes else ""
        raise InputError(f"{reason}{where}") from None


class _Parts:
    """The series and results of the points so far.

    A dry run leaves out a user's arrays, since those are rehearsed in a child process anyway.
    """

    def __init__(self, model: Model, is_dry: bool = False) -> None:
        self.model, self.is_dry, self.users = model, is_dry, is_dry or not is_built_in(model)
        self.series: dict[str, Series] = {}
        self.results: dict[str, Described] = {}
        self.failure = ""  # of a chain that does not start; the run will report its point

    def add(self, p: Parameters, with_arrays: bool) -> None:
        try:
            if not (self._add_series(p) and self.users):
                self._add_scalars(p)
            elif not self.is_dry and (with_arrays or not self.results):
                self._add_arrays(p)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the model's results must work on arrays of means: {describe(error)}"
            ) from None

    def _add_series(self, p: Parameters) -> bool:
        """Returns whether any of them is an array."""
        found = self.model.series_at(p)
        for name, series in found.items():
            if name not in self.series:
                names.check_series(name, series)
            if self.series.setdefault(name, series).dtype != series.dtype:
                raise InputError(f"the series '{name}' must have one dtype at all points")
        return any(series.dims for series in found.values())

    def _add_scalars(self, p: Parameters) -> None:
        if not self.model.results_at(p).keys() <= self.results.keys():
            rehearsal.rehearse(self.model, p)
            self.results |= rehearsal.scalar_results(self.model, p)

    def _add_arrays(self, p: Parameters) -> None:
        try:
            self.results |= sandbox.call(
                self._shipped, rehearsal.rehearse_arrays, p._asdict(), seconds=CALL_SECONDS
            )
        except InputError:
            raise
        except (SweepError, TimeoutError) as error:
            self.failure = str(error) or f"it takes over {CALL_SECONDS} s"

    @functools.cached_property
    def _shipped(self) -> bytes:
        return pickled(self.model)
