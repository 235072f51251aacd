"""Whether the energy's distribution shows a first-order transition, and its latent heat."""

from collections.abc import Mapping, Sequence

import numpy as np

from sweep.analysis.curves import Line
from sweep.analysis.transitions.findings import KNOWN_WELL, Finding, Sizes, Value
from sweep.analysis.transitions.fitting import NoFit, Solution, best_fit
from sweep.statistics import coexistence
from sweep.statistics.binning import Floats
from sweep.statistics.coexistence import Phases
from sweep.statistics.reweighting import Density
from sweep.statistics.scaling import SIGNIFICANT

# Some continuous transitions have a shallow valley too, such as that of four colours in the plane.
_DEEP_VALLEY = 1.0


def coexisting(line: Line) -> Phases | None:
    """The two phases of one size, if its runs have seen both."""
    for density in line.densities:
        betas = _reach(line, density)
        phases = coexistence.two_phases(density, betas) if len(betas) else None
        if phases and betas.min() <= phases.beta[0] <= betas.max():
            return phases
    return None


def _reach(line: Line, density: Density) -> Floats:
    """The values of β that can be reweighted to, and that are nearest to this group of runs."""
    if not line.curves:
        return np.empty(0)
    curve = line.curves.get("energy") or next(iter(line.curves.values()))
    betas = curve.betas[np.isfinite(curve.replicas[0])]
    distances = [np.abs(betas[:, None] - one.betas).min(axis=1) for one in line.densities]
    own = np.abs(betas[:, None] - density.betas).min(axis=1)
    return np.asarray(betas[own == np.min(distances, axis=0)])


def _sites(line: Line) -> float:
    """By how much H changes for a unit of the result `energy`; NaN if there is no such result."""
    density = max(line.densities, key=lambda one: one.counts.sum())
    if "energy" not in line.curves or len(betas := _reach(line, density)) < 2:
        return np.nan
    ends = betas[[0, -1]]
    totals = coexistence.chances(density, ends) @ density.energies
    return float(np.ptp(totals) / np.ptp(line.curves["energy"](ends[None])[0]))


def first_order(given: Sizes, phases: Mapping[float, Phases]) -> Finding:
    """From the sizes that have two `phases`. It is `undecided` unless their valley deepens."""
    sites = {L: _sites(given.lines[L]) for L in phases}
    by_size = {
        L: {
            "equal_weight_beta": Value.of(two.beta),
            "energy_gap": Value.of(two.gap / sites[L]),
            "barrier": Value.of(two.barrier),
        }
        for L, two in phases.items()
    }
    if not _deepens(given, phases):
        advice = (
            f"The energy has two peaks at {given.label(list(phases))}, as at a first-order "
            "transition, but the valley between them is not clearly deepening: add larger sizes."
        )
        return Finding("undecided", advice, by_size=by_size)

    if lacks_energy := not np.isfinite(list(sites.values())).all():
        sites = {L: two.gap[0] for L, two in phases.items()}  # which leaves only β to fit

    def solve(sizes: Sequence[float]) -> Solution:
        return Solution(
            sizes, coexistence.extrapolate({L: phases[L] for L in sizes}, sites, given.surfaces)
        )

    def values(solution: Solution) -> dict[str, Value]:
        heat, relative = np.exp(solution.fit.values[1]), solution.fit.errors[1]
        known = relative < KNOWN_WELL and not lacks_energy
        return {"latent_heat": Value(heat, heat * relative)} if known else {}

    try:
        best, found = best_fit(
            given, "first_order", [L for L in given.fittable if L in phases], solve, values
        )
    except NoFit as refusal:
        return Finding("first_order", str(refusal), by_size=by_size)
    for L, fitted in zip(best.sizes, best.fit.fitted[0], strict=True):
        by_size[L]["equal_weight_beta_fit"] = Value(fitted)
    if lacks_energy:
        found = found.advising("A latent heat per site takes a result named 'energy'.")
    elif "latent_heat" not in found.limits:
        found = found.advising(
            "The valley is too shallow to give the latent heat: add larger sizes."
        )
    return found.adding(by_size)


def _deepens(given: Sizes, phases: Mapping[float, Phases]) -> bool:
    barriers = [two.barrier for two in phases.values()]
    rise = Value.of(barriers[-1] - barriers[0])
    deep = barriers[-1][0] > _DEEP_VALLEY or given.theory.kinds == ("first_order",)
    return bool(deep and rise.value > SIGNIFICANT * rise.error)
