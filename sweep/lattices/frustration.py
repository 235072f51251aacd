"""Whether some choice of spins satisfies every bond of a table of neighbours."""

import numpy as np
from numpy.typing import NDArray

from sweep.jit import kernel

Table = NDArray[np.int32]
Signs = NDArray[np.int8]


def satisfying_signs(other: Table, wanted: Signs) -> Signs | None:
    """Spins whose product over each bond is `wanted`, where that is not 0; None if impossible.

    The first site of each connected part is +1, and decides all the others.
    """
    signs = np.zeros(len(other), np.int8)
    return signs if _spread(other, wanted, signs, np.empty(len(other), np.int32)) else None


def count_parts(other: Table, wanted: Signs) -> int:
    """The number of connected parts, if a bond counts where `wanted` is not 0."""
    signs = np.zeros(len(other), np.int8)
    return _spread(other, np.abs(wanted), signs, np.empty(len(other), np.int32))


@kernel
def _spread(other: Table, wanted: Signs, signs: Signs, stack: NDArray[np.int32]) -> int:
    """Fill in the signs, and return the number of connected parts; 0 if there is a conflict."""
    parts = 0
    for first in range(len(other)):
        if signs[first]:
            continue
        parts += 1
        signs[first], stack[0], waiting = 1, first, 1
        while waiting:
            waiting -= 1
            site = stack[waiting]
            for k in range(other.shape[1]):
                neighbour, sign = other[site, k], signs[site] * wanted[site, k]
                if sign and not signs[neighbour]:
                    signs[neighbour], stack[waiting] = sign, neighbour
                    waiting += 1
                elif sign and signs[neighbour] != sign:
                    return 0
    return parts
