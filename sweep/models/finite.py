"""Chains on a few states, sampled from their transition matrix."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from sweep.exact import matrices
from sweep.kernels.random import streams
from sweep.kernels.walks import matrix_chain
from sweep.models.protocol import Model, Named, Parameter, Parameters, Series, mean_of

Floats = NDArray[np.float64]


def _finite_model(
    matrix: Callable[[Parameters], Floats],
    values: Callable[[Parameters], dict[str, Any]],
    **rest: Any,
) -> Model:
    """A model from its matrix and from each series' value in each state."""

    def start(p: Parameters, start: str, rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
        return np.array([_first_state(matrix(p), start, rng)]), streams(rng, 1)[0]

    def advance(state: Any, p: Parameters, _: Any, every: int, out: Named) -> None:
        (present, random), cumulative = state, matrix(p).cumsum(axis=1)
        visited = np.empty(len(next(iter(out.values()))), np.int64)
        matrix_chain(present.item(), random, cumulative / cumulative[:, -1:], every, visited)
        present[:] = visited[-1]
        for name, by_state in values(p).items():
            out[name][:] = np.asarray(by_state)[visited]

    def starts(p: Parameters) -> list[str]:
        return ["cold", "hot", "equilibrium", *map(str, range(len(matrix(p))))]

    return Model(start=start, advance=advance, starts=starts, **rest)


def _first_state(matrix: Floats, start: str, rng: np.random.Generator) -> int:
    """Cold is state 0. Hot is another at random: one that never meets cold, if there is one."""
    if start == "equilibrium":
        return int(rng.choice(len(matrix), p=matrices.stationary(matrix)))
    if start == "hot":
        reach = matrices.reachable(matrix)
        apart = np.flatnonzero(~(reach & reach[0]).any(axis=1))
        return int(rng.choice(apart if apart.size else range(len(matrix) > 1, len(matrix))))
    return 0 if start == "cold" else int(start)


@functools.lru_cache(maxsize=4)
def _given_matrix(p: Parameters) -> Floats:
    return matrices.checked(p.matrix)


def _check_markov(p: Parameters) -> None:
    states = len(_given_matrix(p))
    if p.values is not None and len(p.values) != states:
        raise ValueError(f"values: there are {len(p.values)}, for {states} states")


def two_spin_matrix(p: float) -> Floats:
    """Pick one of two spins, and flip it with probability p. A state's bits are its down spins."""
    flips = np.eye(4)[[1, 0, 3, 2]] + np.eye(4)[[2, 3, 0, 1]]
    return np.asarray((1 - p) * np.eye(4) + p / 2 * flips)


markov = _finite_model(
    _given_matrix,
    lambda p: {"f": p.values or range(len(p.matrix))},
    name="markov",
    parameters={
        "matrix": Parameter(tuple[tuple[float, ...], ...]),
        "values": Parameter(tuple[float, ...], None, dynamics=False),
    },
    series={"f": Series("value of the state", "1")},
    results={"f": mean_of("f", "⟨f⟩", "1")},
    check=_check_markov,
)

two_spin = _finite_model(
    lambda p: two_spin_matrix(p.p),
    lambda _: {"s1": [1, -1, 1, -1], "s2": [1, 1, -1, -1]},
    name="two-spin",
    parameters={
        "p": Parameter(Annotated[float, Interval(ge=0, le=1)], long_name="flip probability")
    },
    series={"s1": Series("first spin", "1", "int32"), "s2": Series("second spin", "1", "int32")},
    observables=lambda series, _: {"s1": series.s1, "s1s2": series.s1 * series.s2},
    results={"s1": mean_of("s1", "⟨s₁⟩", "1"), "s1s2": mean_of("s1s2", "⟨s₁s₂⟩", "1")},
    exact=lambda _: {"s1": 0.0, "s1s2": 0.0},
)
