"""A model of your own: spins of -1, 0 or 1 on a square lattice, with H = -Σ s s' + D Σ s²."""

import numba
import numpy as np

import sweep


def start(p, start, rng):
    return rng.integers(-1, 2, (p.L, p.L)) if start == "hot" else np.ones((p.L, p.L), int)


@numba.njit
def step(s, p, rng):
    for x, y in np.ndindex(s.shape):
        old, new = s[x, y], int(3 * rng.random()) - 1
        around = s[x - 1, y] + s[x + 1 - p.L, y] + s[x, y - 1] + s[x, y + 1 - p.L]
        cost = (old - new) * around + p.D * (new**2 - old**2)
        if sweep.accept(rng, np.exp(-p.beta * cost)):
            s[x, y] = new


@numba.njit
def measure(s, p):
    energy = 0.0
    for x, y in np.ndindex(s.shape):
        energy += s[x, y] * (p.D * s[x, y] - s[x - 1, y] - s[x, y - 1])
    return energy / s.size, s.mean()


model = sweep.Model(
    name="blume-capel",
    parameters={"beta": float, "L": int, "D": 0.0},
    start=start,
    step=step,
    measure=measure,
    series=["e", "m"],
    observables=lambda x, p: {"e": x.e, "m2": x.m**2, "m4": x.m**4},
    results={
        "energy": lambda mean, p: mean.e,
        "binder": lambda mean, p: 1 - mean.m4 / (3 * mean.m2**2),
    },
    hamiltonian=lambda x, p: x.e * p.L**2,
)
