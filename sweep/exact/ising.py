"""The Ising model's exact results, under the names and conventions of a simulation's."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.lattices import parameters
from sweep.lattices.lattice import Lattice
from sweep.lattices.order import neel_couplings
from sweep.threads import one_blas_thread
from sweep.values import scalar

MAX_ENUMERATED = 27
_ROWS_AT_ONCE = 2  # so few that the arrays of a block stay in the CPU's cache
# Beyond these β, rounding costs Kaufman's formula more digits than a series' first terms lack.
_HOT, _COLD = 5e-5, 2.5
_IMAGINARY_STEP = 1e-30

_Beta = Annotated[float, Ge(0)]


def kaufman(L: int, beta: float) -> dict[str, float]:
    """`energy` and `specific_heat` of the periodic L × L square lattice, at J = 1 and h = 0.

    From the partition function of B. Kaufman, Phys. Rev. 76, 1232 (1949).
    """
    L, beta = scalar("L", L, parameters.SIZE), scalar("beta", beta, _Beta)
    if not _HOT < beta < _COLD:
        return _leading_terms(L, beta)

    def energy(beta: float) -> float:  # a complex step differentiates without cancellation
        log_z = _log_partition_function(L, complex(beta, _IMAGINARY_STEP))
        return float(-log_z.imag / _IMAGINARY_STEP / L**2)

    h = min(beta / 4, 5e-3 / L)  # the specific heat's peak is about 1/L wide
    near, far = (energy(beta + k * h) - energy(beta - k * h) for k in (1, 2))
    return {"energy": energy(beta), "specific_heat": -(beta**2) * (8 * near - far) / (12 * h)}


def _leading_terms(L: int, beta: float) -> dict[str, float]:
    """From the expansion at high or at low temperature."""
    if beta <= _HOT:  # the shortest loops are L = 2's double bonds, and L = 3's rows and columns
        linear, square = (4 if L == 2 else 2), (2 if L == 3 else 0)
        return {
            "energy": 0.0 - linear * beta - square * beta**2,
            "specific_heat": beta**2 * (linear + 2 * square * beta),
        }
    # Turning one spin over costs 8. At L = 2, so does turning a row or a column.
    excitations = (1.5 if L == 2 else 1) * math.exp(-8 * beta)
    return {"energy": -2 + 8 * excitations, "specific_heat": 64 * excitations * beta * beta}


def _log_partition_function(L: int, beta: complex) -> Any:
    angles = np.pi * np.arange(1, 2 * L) / L
    gamma = np.arccosh(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(angles))
    x = L / 2 * np.append(2 * beta + np.log(np.tanh(beta)), gamma)
    size = np.where(x.real < 0, -x, x)
    log_cosh, tanh = size + np.log(1 + np.exp(-2 * size)), np.tanh(x)
    odd, even = 1 + tanh[1::2].prod(), 1 + tanh[::2].prod()
    mixture = odd + even * np.exp((log_cosh[::2] - log_cosh[1::2]).sum())
    return L**2 / 2 * np.log(2 * np.sinh(2 * beta)) + log_cosh[1::2].sum() + np.log(mixture / 2)


def enumerate_ising(
    L: int,
    beta: float,
    lattice: str | Mapping[str, Any] = "square",
    boundary: str | Sequence[str] = "periodic",
    coupling: float | None = None,
    field: float = 0.0,
    *,
    shape: Sequence[float] | None = None,
    order: Sequence[Any] | None = None,
    **couplings: float,
) -> dict[str, float]:
    """The Ising results, and the `entropy` per site, as sums over all 2ᴺ states of up to 27 sites.

    The arguments are the model's parameters, with the same defaults. `couplings` are ``J2`` and
    ``J3``, or those that a cell of one's own names. The staggered results belong to `order`, or
    else to the Néel order that a run would measure, if there is one.
    """
    named = couplings if coupling is None else {"coupling": coupling, **couplings}
    p = parameters.point(L, lattice, shape, boundary, order, named)
    beta, field = scalar("beta", beta, _Beta), scalar("field", field, float)
    box, J = parameters.lattice_of(p), parameters.couplings_of(p)
    if (size := box.sites) > MAX_ENUMERATED:
        raise InputError(f"L: it gives {size:,} sites, and enumeration takes {MAX_ENUMERATED}")
    orders: dict[str, NDArray[Any]] = {"": np.ones((1, size))}
    if p.order:
        waves = [wave(box.phases(q).ravel()) for q in p.order for wave in (np.cos, np.sin)]
        orders["staggered_"] = np.array(waves)
    elif (neel := neel_couplings(p)) is not None:
        orders["staggered_"] = np.asarray(box.gauge(neel)).reshape(1, size)
    return _results(_States(box, J, field), beta, orders)


class _States:
    """Every state, as a matrix: a row sets the first half of the spins, and a column the rest."""

    def __init__(self, lattice: Lattice, J: NDArray[np.float64], field: float) -> None:
        i, j, kind, sign = lattice.bond_list
        matrix = np.zeros((lattice.sites, lattice.sites))
        np.add.at(matrix, (i, j), -J[kind] * sign)
        matrix += matrix.T
        # Each half holds 0 for the spins of the other, so that the two add up to a state.
        half = lattice.sites // 2
        self.rows = np.pad(_all_spins(half), [(0, 0), (0, lattice.sites - half)])
        self.columns = np.pad(_all_spins(lattice.sites - half), [(0, 0), (half, 0)])
        self._of_rows, self._of_columns = (
            ((spins @ matrix / 2 - field) * spins).sum(axis=1)
            for spins in (self.rows, self.columns)
        )
        self._between = matrix @ self.columns.T

    def energies(self) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """H for a few rows at a time."""
        for first in range(0, len(self.rows), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            within = self._of_rows[rows, None] + self._of_columns
            yield rows, self.rows[rows] @ self._between + within


def _all_spins(count: int) -> NDArray[np.float64]:
    return 1.0 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)


@one_blas_thread()
def _results(states: _States, beta: float, orders: dict[str, NDArray[Any]]) -> dict[str, float]:
    """`orders` holds, for each prefix, the weights w of m² = Σ (w·s / N)²."""
    size = states.rows.shape[1]
    lowest = min(energies.min() for _, energies in states.energies())
    halves = {
        prefix: (weights @ states.rows.T / size, weights @ states.columns.T / size)
        for prefix, weights in orders.items()
    }
    sums: defaultdict[str, float] = defaultdict(float)
    for rows, energies in states.energies():
        excess = energies - lowest
        weight = np.exp(-beta * excess)
        terms = {"excess": excess, "excess2": excess * excess}
        for prefix, (of_rows, of_columns) in halves.items():
            m = of_rows[:, rows, None] + of_columns[:, None]
            m2 = np.einsum("wrc,wrc->rc", m, m)
            terms |= {f"{prefix}m": m[0], f"{prefix}abs_m": np.sqrt(m2)}
            terms |= {f"{prefix}m2": m2, f"{prefix}m4": m2 * m2}
        sums["Z"] += weight.sum()
        for name, values in terms.items():
            sums[name] += np.vdot(weight, values)
    mean = {name: total / sums["Z"] for name, total in sums.items()}
    found = {
        "energy": (lowest + mean["excess"]) / size,
        "specific_heat": beta**2 * (mean["excess2"] - mean["excess"] ** 2) / size,
        "entropy": (np.log(sums["Z"]) + beta * mean["excess"]) / size,
        "magnetization": mean["m"],
    }
    for prefix in orders:
        m1, m2, m4 = (mean[prefix + name] for name in ("abs_m", "m2", "m4"))
        found[f"{prefix or 'abs_'}magnetization"], found[f"{prefix}m2"] = m1, m2
        found[f"{prefix}susceptibility"] = beta * size * (m2 - m1**2)
        found[f"{prefix}binder"] = 1 - m4 / (3 * m2**2) if m2 else np.nan
    return {name: float(value) for name, value in found.items()}
