"""Chains of a single variable: a Gaussian random walk, and a finite transition matrix."""

import numpy as np
from numpy.typing import NDArray

from sweep.acceptance import barker, metropolis
from sweep.jit import kernel
from sweep.kernels.random import uniform
from sweep.kernels.simd import Words

Floats = NDArray[np.float64]


@kernel
def gaussian_chain(
    x: float,
    random: Words,
    step: float,
    use_barker: bool,
    every: int,
    positions: Floats,
    accepted: NDArray[np.float32],
) -> float:
    """Sample π ∝ exp(-x²), and return the last x."""
    for sample in range(len(positions)):
        count = 0
        for _ in range(every):
            y = x + step * (uniform(random) - 0.5)
            ratio = np.exp(x * x - y * y)
            if uniform(random) < (barker(ratio) if use_barker else metropolis(ratio)):
                x, count = y, count + 1
        positions[sample], accepted[sample] = x, count / every
    return x


@kernel
def matrix_chain(
    state: int, random: Words, cumulative: Floats, every: int, states: NDArray[np.int64]
) -> None:
    """Sample a finite chain from the running sums of its transition matrix's rows."""
    for sample in range(len(states)):
        for _ in range(every):
            row, u = cumulative[state], uniform(random)
            state, count = 0, len(row)
            while count > 1:  # bisect for the first sum above u
                half = count // 2
                state, count = state + half * (row[state + half - 1] <= u), count - half
        states[sample] = state
