"""Wave vectors on a finite lattice: which ones fit its box, and which ones are alike."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sweep.errors import InputError
from sweep.lattices.cells import SAME_LENGTH, Rows
from sweep.lattices.lattice import Lattice
from sweep.lattices.symmetries import symmetries

WHOLE = 1e-6  # a product this near to a whole number is one, but for rounding


def check_order(lattice: Lattice, order: Sequence[Sequence[float]]) -> None:
    """Refuse a wave that does not fit the box, or that m² would count twice."""
    for q in order:
        for along, side, boundary in zip(q, lattice.sides, lattice.boundaries, strict=True):
            twisted = boundary == "antiperiodic"
            if boundary != "open" and abs(math.remainder(along * side - twisted / 2, 1)) > WHOLE:
                raise InputError(
                    f"order: {_shown(q)} does not fit the box: {side} "
                    f"{boundary} cells hold {along * side:g} periods, which must be a whole "
                    f"number{' and a half' * twisted}"
                )
    for q, other in itertools.combinations(order, 2):
        if _same_wave(lattice, q, other):
            raise InputError(
                f"order: {_shown(q)} and {_shown(other)} are the same wave on these sites, "
                "which m² would count twice; give only one of them"
            )


@functools.lru_cache(maxsize=4096)
def has_one_length(lattice: Lattice, couplings: tuple[float, ...], order: Rows) -> bool:
    """Whether the smallest waves all give one ξ, since symmetries that keep `order` relate them."""
    first, *others = lattice.smallest_waves.q
    turns = (symmetry.turn for symmetry in symmetries(lattice, couplings))
    while others and (turn := next(turns, None)) is not None:
        image = first @ turn
        left = [k for k in others if not (np.allclose(image, k) or np.allclose(image, -k))]
        if len(left) < len(others) and all(
            any(_same_wave(lattice, q @ turn, other) for other in order) for q in order
        ):
            others = left
    return not others


def length_axes(lattice: Lattice) -> str:
    """The names of the axes along which the smallest waves have their one period."""
    return " and ".join("xyzw"[k.argmax()] for k in lattice.smallest_waves.q)


def _same_wave(lattice: Lattice, q: ArrayLike, other: ArrayLike) -> bool:
    """Whether q and ±other differ by one phase at all sites, so that they have the same |Σ s|²."""
    sites, repeats = np.array(lattice.cell.sites), np.array(lattice.sides) > 1

    def is_whole(periods: ArrayLike, slack: float) -> bool:
        return np.allclose(periods, np.rint(periods), rtol=0, atol=slack)

    return any(
        is_whole(apart[repeats], WHOLE) and is_whole((sites - sites[0]) @ apart, SAME_LENGTH)
        for apart in (np.subtract(q, other), np.add(q, other))
    )


def _shown(q: Sequence[float]) -> str:
    return f"[{', '.join(f'{x:g}' for x in q)}]"
