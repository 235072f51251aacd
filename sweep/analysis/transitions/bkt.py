"""Whether the helicity modulus shows a BKT transition, and where."""

import functools

import numpy as np

from sweep.analysis.transitions.findings import Finding, Sizes, Value
from sweep.analysis.transitions.fitting import NoFit, best_fit, converge
from sweep.statistics import helicity

# The fit is linear in 1/(βΥ - 2/π), which takes that difference to be known to this share.
_KNOWN_WELL = 0.05
# Further above the jump, the logarithmic correction is no correction: z would be below 1.5.
_HIGHEST = helicity.JUMP + helicity.AMPLITUDE / 1.5


def bkt(given: Sizes) -> Finding:
    """It raises `NoFit` where the helicity modulus is lacking, or does not follow the law."""
    if against := given.theory.against_helicity:
        raise NoFit(f"Only the helicity modulus could place a BKT transition, but {against}.")
    curves = given.curves("helicity")
    if given.crossed.of != "helicity":
        how = "ask for of = 'helicity'" if curves else "run it with helicity = true, in a new store"
        raise NoFit(f"A BKT transition is placed by the helicity modulus, not by crossings: {how}.")
    guesses = (helicity.first_guess(curves[L], L) for L in reversed(curves))
    start = next((beta for beta in guesses if beta is not None), None)
    if start is None:
        raise NoFit("No point is ok: run longer.")

    def stiffness(L: float, beta: float) -> Value:
        return Value.of(beta * curves[L].at(beta))

    def reaches(L: float, beta: float) -> bool:
        value, error = stiffness(L, beta)
        return value < _HIGHEST and error < _KNOWN_WELL * (value - helicity.JUMP)

    step = functools.partial(helicity.step, curves)
    try:
        best, found = best_fit(
            given,
            "bkt",
            list(curves),
            lambda sizes: converge(given, sizes, start, reaches, step),
            lambda _: {},
        )
    except NoFit as refusal:
        raise NoFit(
            f"{refusal} At the transition, beta × helicity is a little above 2/π."
        ) from None
    return found.adding(
        {
            L: {
                "ratio_at_beta_c": stiffness(L, best.origin),
                "ratio_at_beta_c_fit": Value(float(helicity.at_scale(fitted + np.log(L)))),
            }
            for L, fitted in zip(best.sizes, best.fit.fitted[0], strict=True)
        }
    )
