"""The Ising model's exact results, under the names and conventions of a simulation's."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError, suggestion
from sweep.lattices.cells import LATTICES
from sweep.lattices.lattice import Lattice

MAX_ENUMERATED = 27


def kaufman(L: int, beta: float) -> dict[str, float]:
    """`energy` and `specific_heat` of the periodic L × L square lattice, at J = 1 and h = 0.

    From the partition function of B. Kaufman, Phys. Rev. 76, 1232 (1949).
    """
    if L < 2 or not beta >= 0:
        raise InputError("kaufman needs L ≥ 2 and beta ≥ 0")
    if beta == 0 or beta > 50:
        return {"energy": -2.0 * (beta > 0), "specific_heat": 0.0}

    def energy(beta: float) -> float:  # a complex step differentiates without cancellation
        return float(-_log_partition_function(L, beta + 1e-30j).imag / 1e-30 / L**2)

    h = min(beta / 4, 5e-3 / L)
    near, far = (energy(beta + k * h) - energy(beta - k * h) for k in (1, 2))
    return {"energy": energy(beta), "specific_heat": -(beta**2) * (8 * near - far) / (12 * h)}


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
    lattice: str = "square",
    boundary: str = "periodic",
    coupling: float = 1.0,
    field: float = 0.0,
) -> dict[str, float]:
    """The Ising results as sums over all 2ᴺ states, for up to 27 sites."""
    for given, known in (lattice, LATTICES), (boundary, ("periodic", "open")):
        if given not in known:
            raise InputError(f"'{given}': {suggestion(given, known)}")
    sites = Lattice.named(lattice, L, boundary)
    if L < 2 or (size := sites.sites) > MAX_ENUMERATED:
        raise InputError(f"L: enumeration needs L ≥ 2 and at most {MAX_ENUMERATED} sites")
    counts = _density_of_states(sites)
    broken, up = np.nonzero(counts)
    m = 2 * up / size - 1
    e = coupling * (2 * broken - sites.bonds) / size - field * m
    weights = counts[broken, up] * np.exp(-beta * size * (e - e.min()))

    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=weights))

    return {
        "energy": mean(e),
        "specific_heat": beta**2 * size * mean((e - mean(e)) ** 2),
        "magnetization": mean(m),
        "abs_magnetization": mean(abs(m)),
        "m2": mean(m**2),
        "susceptibility": beta * size * mean((abs(m) - mean(abs(m))) ** 2),
        "binder": 1 - mean(m**4) / (3 * mean(m**2) ** 2),
    }


@functools.lru_cache(maxsize=16)
def _density_of_states(lattice: Lattice) -> NDArray[np.int64]:
    """The number of states with [broken bonds, up spins]. A state is a bit for each site."""
    size = lattice.sites
    by_distance: list[list[int]] = []  # bonds (i, i + distance), as [distance, mask of the i]
    for (i, _), neighbour in np.ndenumerate(lattice.neighbour_table.other):
        if i < (other := int(neighbour)) < size:
            fits = (group for group in by_distance if group[0] == other - i and ~group[1] >> i & 1)
            if group := next(fits, None):
                group[1] |= 1 << i
            else:
                by_distance.append([other - i, 1 << i])
    counts = np.zeros((lattice.bonds + 1) * (size + 1), np.int64)
    for first in range(0, 2**size, 2**16):
        states = np.arange(first, min(first + 2**16, 2**size), dtype=np.uint32)
        broken = sum(np.bitwise_count((states ^ states >> d) & mask) for d, mask in by_distance)
        index = np.asarray(broken, np.int64) * (size + 1) + np.bitwise_count(states)
        counts += np.bincount(index, minlength=counts.size)
    return counts.reshape(-1, size + 1)
