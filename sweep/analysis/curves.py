"""The job that reweights a store's trustworthy points along β, into a curve for each result."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sweep.analysis.collecting import Collect, Others, Runs, runs_by_line
from sweep.analysis.disorder_curves import measured_curves
from sweep.analysis.reading_jobs import gather
from sweep.errors import InputError
from sweep.execution.where import Where
from sweep.models.protocol import Model
from sweep.statistics import matching, reweighting
from sweep.statistics.binning import Floats
from sweep.statistics.coverage import WITHHELD, Coverage, summaries
from sweep.statistics.histograms import Histogram
from sweep.statistics.matching import Group
from sweep.statistics.reweighting import Density, Reweighted
from sweep.statistics.scaling import Curve
from sweep.store.identities import Key
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.study.formulas import DerivedModel
from sweep.study.reweighting_check import check_formulas, verify
from sweep.study.thermal import Thermal
from sweep.workflow.printing import prints_to_stderr
from sweep.workflow.rehearsal import can_reweight

__all__ = ["Line", "Others", "Reweight", "check", "lines", "reweighted_runs"]

_SPLIT_SECONDS = 0.2  # beyond this much reading for each point, each gets a task of its own


@dataclass(frozen=True)
class Line:
    """What is known along β, at fixed values of the other axes. Disorder has only `curves`."""

    curves: dict[str, Curve] = field(default_factory=dict)  # by result
    densities: Sequence[Density] = ()  # from warm to cool
    coverage: Coverage = field(default_factory=Coverage)
    answered: Sequence[bool] = ()  # for each β of the curves: whether the runs support it
    thermodynamics: dict[str, Curve] = field(default_factory=dict)  # `free_energy` and `entropy`


@dataclass(frozen=True)
class Reweight:
    """Combine the points that differ only in β."""

    runs: Runs
    betas: Floats | None
    in_temperature: bool

    @property
    def seconds(self) -> float:
        return sum(point.seconds for point in self.runs.points)

    def parts(self) -> Sequence[Collect]:
        return self.runs.points if self.seconds > _SPLIT_SECONDS * len(self.runs.points) else ()

    def run(self, context: Context, deadline: float, *parts: Histogram) -> Line:
        points = self.runs.points
        runs = parts or [point.run(context, deadline) for point in points]
        betas = reweighting.natural_grid(runs) if self.betas is None else self.betas
        thermal = Thermal(context.model, context.parameters(points[0].point))
        asked = np.r_[betas, 0]  # the free energy is known at β = 0

        @functools.cache
        def combined(chosen: tuple[int, ...]) -> tuple[list[Group], Coverage, Reweighted]:
            groups = matching.groups([runs[k] for k in chosen])
            left_out = [run.beta for k, run in enumerate(runs) if k not in chosen]
            coverage = self.coverage(thermal, groups, left_out)
            reaches, count = coverage.reaches(), len(thermal.observables)
            return groups, coverage, reweighting.reweight(groups, reaches, asked, count)

        by_points = defaultdict(list)  # a point gives nothing to a result that it withholds
        for name in thermal.results:
            trusted = (k for k, point in enumerate(points) if name not in point.withheld)
            by_points[tuple(trusted)].append(name)
        curves: dict[str, Curve] = {}
        for chosen, names in by_points.items():
            if used := [runs[k] for k in chosen]:
                check(context, thermal, names, used, points[chosen[0]])
            for name, curve in _curves(thermal, names, combined(chosen)[2], betas).items():
                factors = [points[k].widening.get(name, 1.0) for k in chosen]
                curves[name] = _widened(curve, [run.beta for run in used], factors)
        groups, coverage, of_all = combined(tuple(range(len(runs))))
        return Line(
            curves,
            [reweighting.density(group) for group in groups] if self.betas is None else (),
            coverage,
            (of_all.group[:-1] >= 0).tolist(),
            _thermodynamics(thermal, of_all, betas),
        )

    def coverage(
        self, thermal: Thermal, groups: Sequence[Group], withheld: Iterable[float] = ()
    ) -> Coverage:
        jump = thermal.model.largest_jump_at(thermal.p)
        failed = self.runs.failed | dict.fromkeys(withheld, WITHHELD)
        has_one_jump = thermal.model.theory_at(thermal.p).is_first_order
        return Coverage(summaries(groups), failed, jump, self.in_temperature, has_one_jump)


def check(
    context: Context, thermal: Thermal, names: list[str], runs: Sequence[Histogram], one: Collect
) -> None:
    """Raise `InputError` unless reweighting holds for these results. `one` made the first run."""
    if not context.has_users_code:
        if isinstance(thermal.model, DerivedModel):
            check_formulas(thermal, names, next(one.pieces(context)))
    elif not verify(thermal, names, runs, one.probe):
        raise InputError(
            f"the model's hamiltonian cannot be tested near beta = {runs[0].beta:.6g}, "
            "where short runs tell too little; add a beta nearby to the grid"
        )


def _curves(
    thermal: Thermal, names: Sequence[str], found: Reweighted, betas: Floats
) -> dict[str, Curve]:
    values = np.full((len(names), len(found.log_z), len(betas)), np.nan)
    for k in np.flatnonzero(found.group[:-1] >= 0):
        values[:, :, k] = thermal.derive(names, found.means[:, :, k], betas[k])
    return {name: Curve(betas, replicas) for name, replicas in zip(names, values, strict=True)}


@np.errstate(all="ignore")
def _thermodynamics(thermal: Thermal, found: Reweighted, betas: Floats) -> dict[str, Curve]:
    """f = -ln Z / (β N) and s = β (e - f), in the group of runs that reaches β = 0."""
    model, p = thermal.model, thermal.p
    if not (model.sites and model.log_states):
        return {}
    sites = model.sites(p)
    log_z = model.log_states(p) + (found.log_z[:, :-1] - found.log_z[:, -1:]) / sites
    log_z[:, found.group[:-1] != found.group[-1]] = np.nan
    return {
        "free_energy": Curve(betas, np.where(betas, -log_z / betas, np.nan)),
        "entropy": Curve(betas, log_z + betas * found.energy[:, :-1] / sites),
    }


def _widened(curve: Curve, betas: Sequence[float], factors: Sequence[float]) -> Curve:
    """Reweighting cannot supply rare events that the runs nearby have missed either."""
    if not betas:
        return curve
    order = np.argsort(betas)
    factor = np.interp(curve.betas, np.take(betas, order), np.take(factors, order))
    return Curve(curve.betas, curve.replicas[0] + factor * (curve.replicas - curve.replicas[0]))


def reweighted_runs(store: Store, model: Model, keys: Iterable[Key]) -> dict[Others, Runs]:
    """`runs_by_line`, for the lines that have a point to trust and a hamiltonian."""
    manifest, found = store.manifest, runs_by_line(store, keys := list(keys))
    for point in map(manifest.point, keys):
        if not can_reweight(model, model.at(manifest.values(point.along))):
            raise InputError(
                f"the model '{model.name}' has no hamiltonian to reweight with, as it was run"
            )
    return {others: runs for others, runs in found.items() if runs.points}


@prints_to_stderr()
def lines(
    store: Store,
    model: Model,
    betas: Floats | None,
    where: Where,
    keys: Iterable[Key] | None = None,
) -> dict[Others, Line]:
    """Every result's curve, at `betas`; or on a fine grid, and with the densities of states.

    Without disorder, `keys` may name the only points to use.
    """
    if store.manifest.blocks:
        return {others: Line(found) for others, found in measured_curves(store).items()}
    runs = reweighted_runs(store, model, store.manifest.requested if keys is None else keys)
    jobs = {at: Reweight(x, betas, store.manifest.in_temperature) for at, x in runs.items()}
    return gather(store, model, jobs, where)
