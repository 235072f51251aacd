"""What the fits of all kinds share: finding β_c by steps, and choosing the smallest size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sweep.analysis.transitions.findings import FEWEST_SIZES, Finding, Sizes, Value
from sweep.statistics.extrapolation import Fit
from sweep.statistics.scaling import error

_STEPS = 16
_FULL_STEPS = 3  # Newton's method needs about so many; noisy curves then make it swing
_CONVERGED = 0.1  # a step, over the error
_GOOD_FIT = 0.01  # the least chance of a χ² that is accepted


class NoFit(Exception):
    """Its message says why there is none, and what would give one."""


@dataclass(frozen=True)
class Solution:
    """A fit to some sizes. Its first parameter is the transition's distance from `origin`."""

    sizes: Sequence[float]
    fit: Fit
    origin: float = 0.0

    @property
    def beta(self) -> Value:
        return Value(self.origin + self.fit.values[0], self.fit.errors[0])


def converge(
    given: Sizes,
    wanted: Sequence[float],
    beta: float,
    reaches: Callable[[float, float], bool],
    step: Callable[[Sequence[float], float], Fit],
) -> Solution:
    """Repeat `step(sizes, beta)`, on those of the `wanted` sizes whose data `reaches(L, beta)`."""
    for count in range(_STEPS):
        sizes = [L for L in wanted if reaches(L, beta)]
        if len(sizes) < FEWEST_SIZES:
            lacking = given.label([L for L in wanted if L not in sizes])
            raise NoFit(
                f"The fit needs {FEWEST_SIZES} sizes with good data near beta = {beta:.5g}: "
                f"for {lacking}, add that beta or run longer."
            )
        found = Solution(sizes, step(sizes, beta), beta)
        if abs(found.beta.value - beta) < _CONVERGED * found.beta.error:
            return found
        beta = found.beta.value if count < _FULL_STEPS else (beta + found.beta.value) / 2
        wanted = sizes
    raise NoFit("The fit does not settle on one beta: run longer, or add larger sizes.")


def best_fit(
    given: Sizes,
    kind: str,
    sizes: Sequence[float],
    solve: Callable[[Sequence[float]], Solution],
    values: Callable[[Solution], Mapping[str, Value]],
) -> tuple[Solution, Finding]:
    """Fit from each size upwards, and quote the fit to the most sizes whose χ² is good."""
    if len(sizes) < FEWEST_SIZES:
        raise NoFit(f"To extrapolate takes {FEWEST_SIZES} sizes with ok points: add larger ones.")
    solutions, refusals = {}, []
    for first in range(len(sizes) - FEWEST_SIZES + 1):
        try:
            solution = solve(sizes[first:])
            solutions[solution.sizes[0]] = solution
        except NoFit as refusal:
            refusals.append(refusal)
    if not solutions:
        raise refusals[0]
    best = next((one for one in solutions.values() if one.fit.chance > _GOOD_FIT), None)
    if best is None:
        last = solutions[max(solutions)].fit
        raise NoFit(
            f"Even the largest sizes do not scale as they should (chi2 = {last.chi2:.1f} for "
            f"{last.dof} degrees of freedom): add larger ones."
        )
    by_size = {
        L: {f"{name}_from": value for name, value in _values(one, values).items()}
        for L, one in solutions.items()
    }
    (beta, total), statistical = best.beta, float(error(best.fit.replicas[:, 0]))
    limits = _values(best, values) | {
        "T_c": Value(1 / beta, total / beta**2),
        "beta_c_stat": Value(statistical),
        "beta_c_drift": Value(np.sqrt(max(total**2 - statistical**2, 0))),
        "L_min": Value(best.sizes[0]),
    }
    unused = [L for L in given.fittable if best.sizes[0] < L and L not in best.sizes]
    advice = (
        f"The fit leaves out {given.label(unused)}, for lack of good data near beta = {beta:.5g}."
    )
    return best, Finding(kind, advice if unused else "", limits, by_size)


def _values(one: Solution, values: Callable[[Solution], Mapping[str, Value]]) -> dict[str, Value]:
    goodness = {"chi2": Value(one.fit.chi2), "dof": Value(one.fit.dof)}
    return {"beta_c": one.beta, **values(one), **goodness}
