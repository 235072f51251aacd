"""The model that version 0.1.0 ran for format-1-own.zip."""

import numpy as np

import sweep


def step(x, p, rng):
    x[0] = 0.5 * x[0] + rng.normal() + p.k


model = sweep.Model(
    parameters={"k": int},
    start=lambda p, start, rng: np.zeros(1),
    step=step,
    measure=lambda x, p: x[0],
    series={"x": sweep.Series(dtype="float32")},
)
