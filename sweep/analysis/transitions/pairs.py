"""What one size or one pair of sizes shows: peaks, crossings, and effective exponents."""

import itertools
from collections.abc import Mapping

import numpy as np

from sweep.analysis.crossed import Crossed, order_parameter
from sweep.analysis.transitions.findings import ROUGH_ERRORS, Sizes
from sweep.statistics import scaling
from sweep.statistics.binning import Floats
from sweep.statistics.scaling import Curve

BySize = Mapping[float, Mapping[str, Curve]]
Replicas = dict[float, dict[str, Floats]]


def peaks_and_crossings(given: Sizes, kind: str) -> tuple[Replicas, dict[float, str]]:
    """The replicas of all that can be found at each size, and advice where a crossing is lacking.

    Only a continuous transition has exponents, and only it or one of first order has crossings.
    """
    kinds = set(given.theory.kinds if kind == "undecided" else [kind])
    by_size = {L: line.curves for L, line in given.lines.items()}
    crosses = "continuous" in kinds or kinds == {"first_order"}
    pairs = list(itertools.pairwise(by_size)) if crosses else []

    def quantities(by_size: BySize) -> Replicas:
        found = {L: _peaks(by_result) for L, by_result in by_size.items()}
        for pair in pairs:
            found[pair[0]] |= _crossing(given.crossed, by_size, *pair, "continuous" in kinds)
        return found

    resolved = found = quantities(by_size)
    if given.disordered:
        rough = quantities({L: {n: x.thinned() for n, x in by_size[L].items()} for L in by_size})
        resolved = {L: _resolved(found[L], rough[L]) for L in by_size}
    lacking = (pair for pair in pairs if "beta" not in resolved[pair[0]] and "continuous" in kinds)
    return resolved, {pair[0]: _advice(given, pair, "beta" in found[pair[0]]) for pair in lacking}


def _advice(given: Sizes, pair: tuple[float, float], is_rough: bool) -> str:
    both = f"{given.name} = {pair[0]:g} and {pair[1]:g}"
    if lacking := [L for L in pair if not given.lines[L].curves]:
        if given.disordered:
            return f"Too few points of {given.label(lacking[:1])} are ok: see their advice."
        return f"No point of {given.label(lacking[:1])} is ok: run it longer."
    if is_rough:
        return f"The values of beta are too far apart to place the crossing of {both}."
    more = "add realizations" if given.disordered else "run longer"
    return (
        f"There is no clear crossing of {both} where both have ok points: "
        f"move or widen the window of beta, add points, or {more}."
    )


def _resolved(found: Mapping[str, Floats], rough: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those that hardly change when the splines go through only every second β."""
    return {
        name: x
        for name, x in found.items()
        if name in rough and abs(x[0] - rough[name][0]) <= ROUGH_ERRORS * scaling.error(x)
    }


def _peaks(by_result: Mapping[str, Curve]) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for name, prefix in ("susceptibility", order_parameter(by_result)), ("specific_heat", ""):
        curve = by_result.get(prefix + name)
        if curve and (beta := scaling.peak(curve)) is not None:
            found |= {f"{name}_peak_beta": beta, f"{name}_peak": curve(beta[:, None])[:, 0]}
    return found


@np.errstate(all="ignore")
def _crossing(
    crossed: Crossed, by_size: BySize, small: float, large: float, with_exponents: bool
) -> dict[str, Floats]:
    first, second = (crossed.curve(by_size[L], L) for L in (small, large))
    if not (first and second) or (beta := scaling.crossing(first, second)) is None:
        return {}
    at = beta[:, None]

    def exponent(of_small: Curve, of_large: Curve, derivative: int) -> Floats:
        quotient = of_large(at, derivative) / of_small(at, derivative)
        return np.asarray(np.log(quotient[:, 0]) / np.log(large / small))

    found = {"beta": beta, "T": 1 / beta, crossed.variable: first(at)[:, 0]}
    if with_exponents:
        found["nu"] = 1 / exponent(first, second, 1)
        name = order_parameter(by_size[small]) + "susceptibility"
        if not crossed.of_overlap and name in by_size[small].keys() & by_size[large]:
            found["gamma_over_nu"] = exponent(by_size[small][name], by_size[large][name], 0)
    return found
