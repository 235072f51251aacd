"""Finite Markov chains. ``matrix[x, y]`` is the probability of the step x → y."""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.typing import ArrayLike, NDArray

from sweep.acceptance import RULES
from sweep.errors import InputError, suggestion
from sweep.threads import one_blas_thread
from sweep.values import scalar

Floats = NDArray[np.float64]

MAX_STATES = 4096
_ROW_SLACK = 1e-9  # by which a row's sum may miss 1: more than rounding, less than any slip


def checked(matrix: ArrayLike) -> Floats:
    """A transition matrix as an array, with rows that sum to 1 within 10⁻⁹ scaled to do so."""
    try:
        rows = np.asarray(matrix, np.float64)
    except (TypeError, ValueError):
        raise InputError("matrix: its rows must be lists of numbers of one length") from None
    if rows.ndim != 2 or rows.shape[0] != rows.shape[1] or not 0 < len(rows) <= MAX_STATES:
        raise InputError(
            f"matrix: it must be square, with 1 to {MAX_STATES} rows, not {rows.shape}"
        )
    if not (rows >= 0).all():
        raise InputError(
            f"matrix: row {np.argwhere(~(rows >= 0))[0, 0]} has an entry below 0 or NaN"
        )
    sums = rows.sum(axis=1)
    if (wrong := np.flatnonzero(np.abs(sums - 1) > _ROW_SLACK)).size:
        raise InputError(f"matrix: row {wrong[0]} sums to {sums[wrong[0]]:.12g}, not to 1")
    return np.asarray(rows / sums[:, None])


@one_blas_thread()
def reachable(matrix: ArrayLike) -> NDArray[np.bool_]:
    """Whether y can be reached from x, in zero or more steps."""
    steps = checked(matrix)
    reach = (steps > 0) | np.eye(len(steps), dtype=bool)
    while ((wider := reach.astype(np.float32) @ reach > 0) != reach).any():
        reach = wider
    return reach


def is_irreducible(matrix: ArrayLike) -> bool:
    """Whether every state can be reached from every other."""
    return bool(reachable(matrix).all())


def period(matrix: ArrayLike) -> int:
    """The greatest common divisor of an irreducible chain's return times; 1 if it is aperiodic."""
    from scipy.sparse.csgraph import shortest_path

    if not is_irreducible(matrix):
        raise InputError("matrix: a reducible chain has no single period")
    steps = checked(matrix) > 0
    distance = shortest_path(steps.astype(float), unweighted=True, indices=0).astype(int)
    x, y = np.nonzero(steps)
    return int(np.gcd.reduce(distance[x] + 1 - distance[y]))


@one_blas_thread()
def stationary(matrix: ArrayLike) -> Floats:
    """The distribution π with π P = π. It must be unique."""
    steps = checked(matrix)
    if not reachable(steps).all(axis=0).any():
        raise InputError("matrix: it has several closed classes, so no single equilibrium")
    pi = np.linalg.solve((np.eye(len(steps)) - steps + 1).T, np.ones(len(steps))).clip(min=0)
    return np.asarray(pi / pi.sum())


def detailed_balance(matrix: ArrayLike, pi: ArrayLike | None = None) -> bool:
    """Whether π(x) P(x→y) = π(y) P(y→x), by default for the stationary π."""
    steps = checked(matrix)
    weights = stationary(steps) if pi is None else _distribution("pi", pi, len(steps))
    flow = weights[:, None] * steps
    return bool(np.allclose(flow, flow.T, rtol=1e-9, atol=1e-14))


@one_blas_thread()
def second_eigenvalue(matrix: ArrayLike) -> float:
    """The second largest modulus |λ₂| of an eigenvalue, so that τ_exp = -1 / ln |λ₂|."""
    return float(np.sort(np.abs([0, *np.linalg.eigvals(checked(matrix))]))[-2])


def metropolis_matrix(pi: ArrayLike, proposal: ArrayLike, acceptance: str = "metropolis") -> Floats:
    """The chain that proposes by the matrix Q, and accepts with F(π(y) Q(y→x) / π(x) Q(x→y)).

    `pi` need not be normalised, nor `proposal` symmetric.
    """
    weights, steps = np.asarray(pi, np.float64), checked(proposal)
    if weights.shape != (len(steps),) or not (weights > 0).all():
        raise InputError(f"pi: it needs a positive weight for each of the {len(steps)} states")
    if acceptance not in RULES:
        raise InputError(f"acceptance: {suggestion(acceptance, RULES)}")
    flow, proposed = weights[:, None] * steps, steps > 0
    rule = np.vectorize(RULES[acceptance], otypes=[float])
    steps[proposed] *= rule(flow.T[proposed] / flow[proposed])
    return np.asarray(steps + np.diag((1 - steps.sum(axis=1)).clip(min=0)))


@one_blas_thread()
def autocorrelation(matrix: ArrayLike, values: ArrayLike, lags: int) -> Floats:
    """ρ(k) for k = 0 ... `lags`, in equilibrium, of the observable with these values by state."""
    steps, pi, deviation = _centred(matrix, values)
    covariances, ahead = [], deviation
    for _ in range(lags + 1):
        covariances.append(pi @ (deviation * ahead))
        ahead = steps @ ahead
    return np.asarray(np.array(covariances) / covariances[0])


@one_blas_thread()
def tau_int(matrix: ArrayLike, values: ArrayLike) -> float:
    """τ_int = ½ + Σ ρ(k) over k ≥ 1, in steps."""
    steps, pi, deviation = _centred(matrix, values)
    return float(pi @ (deviation * _future(steps, pi, deviation)) / (pi @ deviation**2) - 0.5)


@one_blas_thread()
def start_bias(matrix: ArrayLike, values: ArrayLike, start: int | ArrayLike) -> float:
    """The b in E[mean of n samples] = ⟨f⟩ + b/n + ..., with the first sample after one step.

    `start` is a state's index, or a weight for each state.
    """
    steps, pi, deviation = _centred(matrix, values)
    by_state = _future(steps, pi, deviation) - deviation
    if np.ndim(start):
        return float(_distribution("start", start, len(pi)) @ by_state)
    return float(by_state[scalar("start", start, Annotated[int, Interval(ge=0, lt=len(pi))])])


def _distribution(key: str, given: ArrayLike, states: int) -> Floats:
    """Weights for the states, scaled to sum to 1."""
    weights = np.asarray(given, np.float64)
    if weights.shape != (states,) or not (weights >= 0).all() or not weights.any():
        raise InputError(f"{key}: it needs {states} weights, none negative and not all 0")
    return np.asarray(weights / weights.sum())


def _centred(matrix: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats, Floats]:
    pi, f = stationary(matrix), np.asarray(values, np.float64)
    if f.shape != pi.shape:
        raise InputError(f"values: there are {f.size}, for {pi.size} states")
    return checked(matrix), pi, f - pi @ f


def _future(steps: Floats, pi: Floats, deviation: Floats) -> Floats:
    """Σ Pᵏ d over k ≥ 0, from the fundamental matrix."""
    return np.asarray(np.linalg.solve(np.eye(len(pi)) - steps + pi, deviation))
