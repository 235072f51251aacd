"""A random walk that samples π ∝ exp(-x²), with the proposal x + step · (U - ½)."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

from sweep.kernels.random import streams
from sweep.kernels.walks import gaussian_chain
from sweep.models.common import ACCEPTANCE, ACCEPTANCE_RATE, ACCEPTED
from sweep.models.protocol import Model, Named, Parameter, Parameters, Series, mean_of


def _advance(state: Any, p: Parameters, _: Any, every: int, out: Named) -> None:
    x, random = state
    use_barker = p.acceptance == "barker"
    x[0] = gaussian_chain(x[0], random, p.step, use_barker, every, out.x, out.accepted)


gaussian = Model(
    name="gaussian",
    parameters={
        "step": Parameter(Annotated[float, Gt(0)], 0.2, "width of a move", "1"),
        "acceptance": ACCEPTANCE,
    },
    start=lambda _, start, rng: (np.array([10.0 * (start == "hot")]), streams(rng, 1)[0]),
    advance=_advance,
    series={"x": Series("position", "1"), **ACCEPTED},
    observables=lambda series, _: {**series, "x2": series.x**2},
    results={"x": mean_of("x", "⟨x⟩", "1"), "x2": mean_of("x2", "⟨x²⟩", "1"), **ACCEPTANCE_RATE},
    exact=lambda _: {"x": 0.0, "x2": 0.5},
)
