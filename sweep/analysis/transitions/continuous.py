"""Whether the sizes show a continuous transition, and its exponents."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sweep.analysis.crossed import order_parameter
from sweep.analysis.transitions.findings import KNOWN_WELL, ROUGH_ERRORS, Finding, Sizes, Value
from sweep.analysis.transitions.fitting import NoFit, Solution, best_fit, converge
from sweep.statistics import power_laws, scaling
from sweep.statistics.binning import Floats
from sweep.statistics.power_laws import Law
from sweep.statistics.scaling import SIGNIFICANT, Curve

# Over a few sizes, 1/(νd) is near 1 at a first-order transition, and falls towards 0 at a BKT
# transition or where there is none. For Ising and vector magnets it is near 1/2.
_LIKE_FIRST_ORDER, _LIKE_BKT = 0.72, 0.35
_MARGIN = 2  # errors by which the fit must stay clear of those


def continuous(given: Sizes) -> Finding:
    """It raises `NoFit` where the data do not show one, or could as well show another kind."""
    laws = _laws(given)
    start = _largest_crossing(given, laws["ratio"].curves)
    usual = power_laws.OMEGAS_WITH_DISORDER if given.disordered else power_laws.OMEGAS
    omegas = (given.omega, given.omega) if given.omega else given.theory.omegas or usual
    powers = power_laws.hypotheses(omegas, given.surfaces)
    # The other quantities join the fit only if that costs it no size.
    near = [L for L in laws["ratio"].curves if _reaches(laws, ["ratio", "slope"], L, start)]
    laws = {n: x for n, x in laws.items() if all(_reaches(laws, [n], L, start) for L in near)}
    reaches = functools.partial(_reaches, laws, list(laws))
    step = functools.partial(power_laws.step, list(laws.values()), powers)

    def values(solution: Solution) -> dict[str, Value]:
        return _values(given, laws, solution)

    best, found = best_fit(
        given,
        "continuous",
        list(laws["ratio"].curves),
        lambda sizes: converge(given, sizes, start, reaches, step),
        values,
    )
    if given.disordered and _is_rough(laws, powers, best):
        raise NoFit(_too_far_apart(best.origin))
    inverse_nu = _exponents(laws, best)["slope"]
    _rule_out_other_kinds(given, inverse_nu)
    found = found.adding(
        {
            L: {
                "ratio_at_beta_c": Value.of(laws["ratio"].curves[L].at(best.origin)),
                "ratio_at_beta_c_fit": Value(np.exp(fitted)),
            }
            for L, fitted in zip(best.sizes, best.fit.fitted[0], strict=True)
        }
    )
    if "nu_c" not in found.limits:
        found = found.advising("These sizes hardly fix nu: add larger ones, or run longer.")
    if "gamma_over_nu_c" not in found.limits and not given.crossed.of_overlap:
        found = found.advising("For gamma/nu, every size needs a good result 'susceptibility'.")
    return found


def _laws(given: Sizes) -> dict[str, Law]:
    """All that scales simply at β_c, beginning with what crosses and its slope."""
    crossed = given.crossed
    ratios = {L: crossed.curve(given.lines[L].curves, L) for L in given.fittable}
    ratio = {L: curve for L, curve in ratios.items() if curve}
    laws = {
        "ratio": Law(ratio, saturates=crossed.of.endswith("binder")),
        "slope": Law(ratio, is_power=True, derivative=1),
    }
    results = {name: None for line in given.lines.values() for name in line.curves}
    order = "q_" if crossed.of_overlap else order_parameter(results)
    if crossed.of != order.replace("staggered_", "") + "binder":
        laws["binder"] = Law(given.curves(order + "binder"), saturates=True)
    # N⟨m²⟩ has smaller corrections than χ, which subtracts ⟨|m|⟩², but it takes the dimension.
    # With disorder it may be another quantity: in a random field, it grows twice as fast as χ.
    square = "q2" if crossed.of_overlap else order + "m2"
    if given.theory.dimension and square in results and given.disordered == crossed.of_overlap:
        laws["square"] = Law(given.curves(square), is_power=True)
    elif not crossed.of_overlap:
        laws["susceptibility"] = Law(given.curves(order + "susceptibility"), is_power=True)
    return laws


def _largest_crossing(given: Sizes, ratios: Mapping[float, Curve]) -> float:
    if len(ratios) < 2:
        raise NoFit("Fewer than two sizes have ok points: see the advice of the results.")
    advice = ""
    for large, small in itertools.combinations(sorted(ratios, reverse=True), 2):
        if (beta := scaling.crossing(ratios[small], ratios[large])) is None:
            continue
        rough: Floats | None = beta
        if given.disordered:
            rough = scaling.crossing(ratios[small].thinned(), ratios[large].thinned())
        if rough is not None and abs(rough[0] - beta[0]) <= ROUGH_ERRORS * scaling.error(beta):
            return float(beta[0])
        advice = _too_far_apart(beta[0])
    raise NoFit(advice or _where_to_look(given, ratios[min(ratios)], ratios[max(ratios)]))


def _too_far_apart(beta: float) -> str:
    return f"The values of beta are too far apart near {beta:.3g}: add some between them."


def _where_to_look(given: Sizes, small: Curve, large: Curve) -> str:
    """On the ordered side the ratio rises with size, and on the other side it falls."""
    rises = large(large.betas[None]) - small(large.betas[None])
    with np.errstate(all="ignore"):
        clear = np.abs(rises[0]) > SIGNIFICANT * scaling.error(rises)
    warm, cool = large.betas[clear & (rises[0] < 0)], large.betas[clear & (rises[0] > 0)]
    more = "add realizations" if given.disordered else "run longer"
    if len(warm) and not len(cool):
        where = f"beta above {warm.max():.4g} (T below {1 / warm.max():.4g})"
    elif len(cool) and not len(warm):
        where = f"beta below {cool.min():.4g} (T above {1 / cool.min():.4g})"
    else:
        return f"No two sizes clearly cross: add values of beta, or {more}."
    return f"No two sizes clearly cross. Any transition is at {where}: add runs there, or {more}."


def _reaches(laws: Mapping[str, Law], names: Sequence[str], L: float, beta: float) -> bool:
    """Whether these quantities are positive there, and known well enough to take logarithms."""
    if any(L not in laws[name].curves for name in names):
        return False
    found = (Value.of(laws[name].curves[L].at(beta, laws[name].derivative)) for name in names)
    return all(0 < error < KNOWN_WELL * value for value, error in found)


def _is_rough(laws: Mapping[str, Law], powers: Sequence[Floats], best: Solution) -> bool:
    """Whether the fit changes much when the splines go through only every second β."""
    thinned = {
        name: replace(law, curves={L: curve.thinned() for L, curve in law.curves.items()})
        for name, law in laws.items()
    }
    if not all(_reaches(thinned, list(laws), L, best.origin) for L in best.sizes):
        return True
    rough = power_laws.step(list(thinned.values()), powers, best.sizes, best.origin)
    return bool((np.abs(rough.values - best.fit.values) > ROUGH_ERRORS * best.fit.errors).any())


def _exponents(laws: Mapping[str, Law], solution: Solution) -> dict[str, Value]:
    names, fit = [name for name, law in laws.items() if law.is_power], solution.fit
    return dict(
        zip(names, map(Value, fit.values[-len(names) :], fit.errors[-len(names) :]), strict=True)
    )


def _values(given: Sizes, laws: Mapping[str, Law], solution: Solution) -> dict[str, Value]:
    found, fit, exponents = {}, solution.fit, _exponents(laws, solution)
    y, error = exponents["slope"]
    if error < KNOWN_WELL * y:  # the inverse is lopsided: let 3 errors span its wider side
        found["nu_c"] = Value(1 / y, error / (y * (y - SIGNIFICANT * error)))
    if "square" in exponents and (dimension := given.dimension):
        found["gamma_over_nu_c"] = Value(
            exponents["square"].value + dimension, exponents["square"].error
        )
    elif "susceptibility" in exponents:
        found["gamma_over_nu_c"] = exponents["susceptibility"]
    names = {
        "ratio": given.crossed.variable,
        "binder": "q_binder" if given.crossed.of_overlap else "binder",
    }
    for name, logarithm, error in zip(laws, fit.values[1:], fit.errors[1:], strict=False):
        if name in names and error < KNOWN_WELL:
            found[f"{names[name]}_c"] = Value(np.exp(logarithm), np.exp(logarithm) * error)
    return found


def _rule_out_other_kinds(given: Sizes, inverse_nu: Value) -> None:
    """Curves cross at other kinds of transition too, and even at none; but their slopes differ."""
    kinds, (y, error) = given.theory.kinds, inverse_nu
    seen = f"The slopes give 1/nu = {y:.2f} ± {error:.2f}, which cannot rule out"
    remedy = "add larger sizes, or run longer."
    dimension = given.dimension or 2  # the stricter choice
    if "first_order" in kinds and y + _MARGIN * error > _LIKE_FIRST_ORDER * dimension:
        if not given.dimension:
            remedy = "give the model `sites`, if its dimension is not 2; or else " + remedy
        raise NoFit(
            f"{seen} a weak first-order transition, where it tends to {dimension}: {remedy}"
        )
    glassy = given.crossed.of_overlap  # a glass has a large ν by rights
    if "bkt" in kinds and not glassy and y - _MARGIN * error < _LIKE_BKT * dimension:
        raise NoFit(f"{seen} a BKT transition or none at all, where it tends to 0: {remedy}")
    if "none" in kinds and y < SIGNIFICANT * error:
        raise NoFit(f"{seen} that there is no transition, where it tends to 0: {remedy}")
