"""Ising's sweeps in fixed order, on the packed kernel: its flip probabilities, and a call of it."""

import functools

import numpy as np
from numpy.typing import NDArray

from sweep.kernels import coins
from sweep.kernels.layout import layout
from sweep.kernels.packed import Coins, Rule
from sweep.kernels.packed_loop import Measured, Sitewise, packed_loop
from sweep.kernels.packing import SLACK
from sweep.kernels.simd import Words, aligned
from sweep.lattices.lattice import Lattice
from sweep.models.dynamics import Couplings
from sweep.models.protocol import Named


def new_coins(lattice: Lattice, couplings: Couplings, rng: np.random.Generator) -> Words:
    """The part of a chain's state that decides its flips."""
    return coins.seed(rng, _tables(lattice, couplings)[0].planes)


def advance(
    up: NDArray[np.uint8],
    flip_coins: Words,
    lattice: Lattice,
    couplings: Couplings,
    every: int,
    out: Named,
    sitewise: Sitewise | None = None,
) -> int:
    """Fill `out`, and return the number of spins that Wolff clusters flipped.

    `up` is flat, with 1 for an up spin. Wolff clusters and the series S need `sitewise`.
    """
    rule, planes, changes = _tables(lattice, couplings)
    plan, tossed = layout(lattice), aligned(flip_coins)
    loop = packed_loop(rule, sitewise is not None and sitewise.clusters > 0, "S" in out)
    measured = Measured(out.E, out.M, out.get("M_staggered", out.M[:0]), out.get("S", np.empty(0)))
    bits = aligned(np.empty(plan.words, np.uint64))
    spins = np.concatenate([up, np.empty(SLACK, np.uint8)])
    flipped = loop(spins, bits, plan, Coins(planes, changes, tossed), sitewise, every, measured)
    up[:], flip_coins[:] = spins[:-SLACK], tossed
    return flipped


@functools.lru_cache(maxsize=256)
def _tables(lattice: Lattice, couplings: Couplings) -> tuple[Rule, NDArray[np.int64], Words]:
    """The packed kernel's constants, its plane for each kind of site, and the planes' digits."""
    z = lattice.coordination
    costs = [
        couplings.cost(bonds - 2 * min(broken, bonds), up)
        for bonds in ([z] if lattice.periodic else range(z, 0, -1))
        for up in (False, True)
        for broken in range(8)
    ]
    distinct, planes = np.unique(np.array(costs, dtype=object), return_inverse=True)
    saturation = int(np.flatnonzero(np.diff(planes.reshape(-1, 8)).any(axis=0)).max(initial=-1)) + 1
    proposed = couplings.proposed(lattice)
    return (
        Rule(z, saturation, couplings.field != 0, len(distinct)),
        coins.FIRST_PLANE + coins.PLANE * planes.astype(np.int64),
        coins.digit_changes([couplings.odds(cost, proposed) for cost in distinct]),
    )
