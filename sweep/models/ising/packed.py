"""Ising's sweeps in fixed order, on the packed kernel: its flip probabilities, and a call of it."""

import functools
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels import coins
from sweep.kernels.ising.layout import layout
from sweep.kernels.ising.packed import CASES, Coins, Rule
from sweep.kernels.ising.packed_loop import Measured, Sitewise, packed_loop
from sweep.kernels.simd import Words, aligned, scratch
from sweep.lattices.lattice import Lattice
from sweep.models.magnets.odds import Couplings
from sweep.models.protocol import Named


class _Tables(NamedTuple):
    """The kernel's constants, and the first fields of its `Coins`."""

    rule: Rule
    planes: NDArray[np.int64]
    wanted: NDArray[np.int64]
    changes: Words


def new_coins(lattice: Lattice, couplings: Couplings, rng: np.random.Generator) -> Words:
    """The part of a chain's state that decides its flips."""
    return coins.seed(rng, _tables(lattice, couplings).rule.planes)


def advance(
    spins: NDArray[np.int8] | NDArray[np.uint8],
    flip_coins: Words,
    lattice: Lattice,
    couplings: Couplings,
    every: int,
    out: Named,
    sitewise: Sitewise | None = None,
) -> int:
    """Fill `out`, and return the number of spins that Wolff clusters flipped.

    The spins are flat: ±1, or unsigned with 0 for down. Wolff clusters and the series S need the
    latter, and `sitewise`.
    """
    rule, planes, wanted, changes = _tables(lattice, couplings)
    plan, tossed = layout(lattice), aligned(flip_coins)
    loop = packed_loop(rule, sitewise is not None and sitewise.clusters > 0, "S" in out)
    measured = Measured(out.E, out.M, out.get("M_staggered", out.M[:0]), out.get("S", np.empty(0)))
    down, flips = -int(spins.dtype.kind == "i"), Coins(planes, wanted, changes, tossed)
    bits = scratch(plan.words)
    flipped = loop(spins.view(np.uint8), down, bits, plan, flips, sitewise, every, measured)
    flip_coins[:] = tossed
    return flipped


@functools.lru_cache(maxsize=256)
def _tables(lattice: Lattice, couplings: Couplings) -> _Tables:
    plan, costs = _planes(lattice, couplings._replace(beta=0.0))
    proposed = couplings.proposed(lattice)
    odds = [couplings.odds(cost, proposed) for cost in costs]
    return plan._replace(changes=coins.digit_changes(odds))


@functools.lru_cache(maxsize=16)
def _planes(lattice: Lattice, couplings: Couplings) -> tuple[_Tables, list[Decimal]]:
    """What does not depend on β: the tables but for their digits, and the ΔE of each plane."""
    z = lattice.coordination
    costs = [
        couplings.cost(bonds - 2 * min(broken, bonds), up)
        for bonds in ([z] if lattice.periodic else range(z, 0, -1))
        for up in (False, True)
        for broken in range(CASES)
    ]
    distinct = sorted(set(costs))
    planes = np.reshape([distinct.index(cost) for cost in costs], (-1, 2, CASES))
    saturation = int(np.flatnonzero(np.diff(planes).any(axis=(0, 1))).max(initial=-1)) + 1
    rule = Rule(z, saturation, couplings.field != 0, len(distinct), not lattice.periodic)
    starts = coins.FIRST_PLANE + coins.PLANE * planes.ravel()
    wanted = np.bitwise_or.reduce(1 << planes, axis=(1, 2))
    return _Tables(rule, starts, wanted, coins.digit_changes([])), distinct
