"""Whether the energy's distribution shows a first-order transition, and its latent heat."""

from collections.abc import Mapping, Sequence

import numpy as np

from sweep.analysis.curves import Line
from sweep.analysis.transitions.extent import reach
from sweep.analysis.transitions.findings import FEWEST_SIZES, KNOWN_WELL, Finding, Sizes, Value
from sweep.analysis.transitions.fitting import NoFit, Solution, best_fit
from sweep.statistics import coexistence
from sweep.statistics.coexistence import Phases
from sweep.statistics.scaling import SIGNIFICANT

# Some continuous transitions have a shallow valley too, such as that of four colours in the plane.
_DEEP_VALLEY = 1.0
# Equal weights lie ln k / gap from the transition, for k ordered phases. More takes a surface.
_MOST_LOG_OF_PHASES = 6.0


def coexisting(line: Line) -> Phases | None:
    """The two phases of one size, if its runs have seen both."""
    for density in line.densities:
        betas = reach(line, density)
        phases = coexistence.two_phases(density, betas) if len(betas) else None
        if phases and betas.min() <= phases.beta[0] <= betas.max():
            return phases
    return None


def first_order(given: Sizes, phases: Mapping[float, Phases]) -> Finding:
    """From the sizes that have two `phases`. It is `undecided` unless their valley deepens."""
    sites = {L: given.sites[L] for L in phases}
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

    if not (per_site := np.isfinite(list(sites.values())).all() and given.dimension):
        sites = {L: two.gap[0] for L, two in phases.items()}  # which leaves only β to fit

    def solve(sizes: Sequence[float]) -> Solution:
        return Solution(
            sizes, coexistence.extrapolate({L: phases[L] for L in sizes}, sites, given.surfaces)
        )

    def against_heat(solution: Solution) -> str:
        last = phases[solution.sizes[-1]]
        shift = abs(solution.beta.value - last.beta[0]) * last.gap[0]
        if not per_site:
            return "A latent heat per site needs a model with `sites`, or with a result 'energy'."
        if given.theory.has_surface or shift > _MOST_LOG_OF_PHASES:
            return "A surface holds the gap far from the latent heat: use periodic edges for that."
        if given.theory.falls_apart:
            return "There is no latent heat for a lattice whose unjoined parts change one by one."
        if solution.fit.errors[1] > KNOWN_WELL:
            return "The valley is too shallow to give the latent heat: add larger sizes."
        return ""

    def values(solution: Solution) -> dict[str, Value]:
        heat, relative = np.exp(solution.fit.values[1]), solution.fit.errors[1]
        return {} if against_heat(solution) else {"latent_heat": Value(heat, heat * relative)}

    if len(sizes := [L for L in given.fittable if L in phases]) < FEWEST_SIZES:
        advice = (
            f"To extrapolate takes {FEWEST_SIZES} sizes whose energy has two peaks: add larger "
            "ones, each with a beta near its peak of the specific heat."
        )
        return Finding("first_order", advice, by_size=by_size)
    try:
        best, found = best_fit(given, "first_order", sizes, solve, values)
    except NoFit as refusal:
        return Finding("first_order", str(refusal), by_size=by_size)
    for L, fitted in zip(best.sizes, best.fit.fitted[0], strict=True):
        by_size[L]["equal_weight_beta_fit"] = Value(fitted)
    return found.advising(against_heat(best)).adding(by_size)


def _deepens(given: Sizes, phases: Mapping[float, Phases]) -> bool:
    barriers = [two.barrier for two in phases.values()]
    rise = Value.of(barriers[-1] - barriers[0])
    deep = barriers[-1][0] > _DEEP_VALLEY or given.theory.kinds == ("first_order",)
    return bool(deep and rise.value > SIGNIFICANT * rise.error)
