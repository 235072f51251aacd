"""Sweeps of Ising models with any real couplings and fields, with one walker to each lane.

The spins stay in the rows of `equal_bonds`, where they are measured and swapped. One byte of a row
is a *column*: a *group* of eight realizations at one β. A visit serves several rungs of a group in
turn, because they share their couplings.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline
from sweep.kernels.chance import is_below_exp, uniform_of
from sweep.kernels.glass.equal_bonds import Graph
from sweep.kernels.glass.sums import Reals, Terms
from sweep.kernels.lanes import (
    Lanes,
    as_byte,
    fetch,
    fma,
    magnitude,
    of_byte,
    put,
    select,
    zeros_like,
)
from sweep.kernels.random import next_word
from sweep.kernels.simd import LANES, item

Bytes = NDArray[np.uint8]

_RUNGS_AT_ONCE = 8  # whose flips wait in one word, so that the couplings stay in registers
_NO_COST = 1e-300


class RealBonds(NamedTuple):
    """The couplings and temperatures. Here a `Graph` counts bytes of spins and rows of bonds."""

    columns: Bytes  # the rows of spins, as [replica, byte]
    ends: Terms  # of each bond
    couplings: NDArray[np.float64]  # [group, bond, lane], and then a 0 for any missing bond
    fields: NDArray[np.float64]  # [group, visit, lane]; no visits without a field
    all_up: Reals  # [group, lane]: H if all spins are up
    beta: NDArray[np.float64]  # of each rung
    rarity: NDArray[np.float64]  # of each rung: 1 over the probability that a flip is proposed
    barker: bool
    random: Any  # one record, with the four vectors of a generator


@inline
def _accepts(u: Lanes, x: Lanes, rarity: float, barker: bool, gaps: bool) -> Lanes:
    """With R = exp(x). Where bonds are missing, a flip that costs nothing is made half the time."""
    if barker:
        return is_below_exp(u / (1.0 - u), x)
    u = u * select(magnitude(x) < _NO_COST, 2.0, rarity) if gaps else u * rarity
    return is_below_exp(u, select(x < 0.0, x, 0.0))


@inline
def _flips(
    spins: Bytes,
    graph: Graph,
    real: RealBonds,
    group: int,
    visit: int,
    rungs: tuple[int, int],
    generator: Any,
    z: int,
    gaps: bool,
) -> Any:
    """A byte of flips for each of these rungs, with the last rung's in the lowest place."""
    couplings, flips = real.couplings[group], 0
    if_all_up = fetch(couplings, item(graph.bonds, z * visit))
    for k in range(1, z):
        if_all_up += fetch(couplings, item(graph.bonds, z * visit + k))
    if real.fields.shape[1]:
        if_all_up += fetch(real.fields[group], visit)
    for rung in range(*rungs):
        column = rung * len(real.couplings) + group
        down = zeros_like(if_all_up)
        for k in range(z):
            is_down = of_byte(item(spins, item(graph.neighbours, z * visit + k) + column))
            coupling = fetch(couplings, item(graph.bonds, z * visit + k))
            down = select(is_down, down + coupling, down)
        x = fma(-2.0, down, if_all_up) * (2 * fetch(real.beta, rung))
        x = select(of_byte(item(spins, item(graph.sites, visit) + column)), x, -1.0 * x)
        luck, generator = next_word(generator)
        made = _accepts(uniform_of(luck), x, fetch(real.rarity, rung), real.barker, gaps)
        flips = flips << LANES | as_byte(made)
    return flips, generator


@inline
def _energy(spins: Bytes, graph: Graph, real: RealBonds, group: int, column: int) -> Lanes:
    couplings, fields = real.couplings[group], real.fields[group]
    even = odd = zeros_like(fetch(couplings, 0))  # two sums hide an addition's latency
    for bond in range(len(real.ends.i)):
        one, other = item(real.ends.i, bond) + column, item(real.ends.j, bond) + column
        unlike = of_byte(item(spins, one) ^ item(spins, other))
        even, odd = odd, select(unlike, even + fetch(couplings, bond), even)
    for visit in range(len(fields)):
        is_down = of_byte(item(spins, item(graph.sites, visit) + column))
        even, odd = odd, select(is_down, even + fetch(fields, visit), even)
    return fma(2.0, even + odd, fetch(real.all_up, group))


@inline
def sweep_reals(
    spins: Bytes, graph: Graph, real: RealBonds, sweeps: int, energy: Reals, z: int, gaps: bool
) -> None:
    """Make so many sweeps, and find the new energies. The last two arguments must be constants."""
    groups, rungs, generator = len(real.couplings), len(real.beta), fetch(real.random, 0)
    for group in range(groups):
        for _ in range(sweeps):
            for visit in range(len(graph.sites)):
                for first in range(0, rungs, _RUNGS_AT_ONCE):
                    some = first, min(first + _RUNGS_AT_ONCE, rungs)
                    flips, generator = _flips(
                        spins, graph, real, group, visit, some, generator, z, gaps
                    )
                    for rung in range(some[1] - 1, first - 1, -1):
                        at = item(graph.sites, visit) + rung * groups + group
                        put(spins, at, item(spins, at) ^ flips)
                        flips >>= LANES
        for column in range(group, rungs * groups, groups):
            put(energy, column, _energy(spins, graph, real, group, column))
    put(real.random, 0, generator)
