"""Sweeps of Ising models with any real couplings and fields, with one walker to each lane.

Between sweeps the spins rest in the rows of `bits`, where they are measured and swapped. One byte
of those rows is a *column*: eight realizations at one β. It is unpacked into reals for its sweeps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline
from sweep.kernels.bit_sums import Reals, Terms
from sweep.kernels.bits import Graph
from sweep.kernels.chance import is_below_exp, uniform_of
from sweep.kernels.lanes import (
    Lanes,
    bits_of,
    fetch,
    fma,
    from_bits,
    magnitude,
    put,
    select,
    to_bits,
    zeros_like,
)
from sweep.kernels.random import sfc64
from sweep.kernels.simd import LANES, Words, item, load, sign_bits, splat, store

_ONE, _SIGN = bits_of(1.0), bits_of(-0.0)
_TO_SIGN = np.arange(63, 63 - LANES, -1, dtype=np.uint64)  # the shift of each lane's bit
_NO_COST = 1e-300


class RealBonds(NamedTuple):
    """The couplings and temperatures. Here a `Graph` and `Terms` count rows, and not words."""

    bytes: NDArray[np.uint8]  # the rows of spins, as [replica, row, column]
    ends: Terms  # of each bond
    couplings: NDArray[np.float64]  # [realization // LANES, bond, lane]
    fields: NDArray[np.float64]  # [realization // LANES, site, lane]; no sites without a field
    beta: NDArray[np.float64]  # of each rung
    rarity: NDArray[np.float64]  # of each rung: 1 over the probability that a flip is proposed
    barker: bool
    random: Words  # the four vectors of a generator
    spins: Reals  # scratch: a column's ±1, and then a 0 that stands for any missing neighbour


@inline
def _accepts(u: Lanes, gain: Lanes, beta: float, rarity: float, barker: bool) -> Lanes:
    """A flip that costs nothing is made half the time, or a free spin would just alternate."""
    if barker:
        return is_below_exp(u / (1.0 - u), beta * gain)
    u = u * select(magnitude(gain) < _NO_COST, 2.0, rarity)
    return is_below_exp(u, beta * select(gain < 0.0, gain, 0.0))


@inline
def _sweeps(graph: Graph, real: RealBonds, group: int, rung: int, sweeps: int, z: int) -> None:
    spins, couplings, fields = real.spins, real.couplings[group], real.fields[group]
    a, b, c = load(real.random, 0), load(real.random, LANES), load(real.random, 2 * LANES)
    counter, beta, rarity = load(real.random, 3 * LANES), real.beta[rung], real.rarity[rung]
    for _ in range(sweeps):
        for visit in range(len(graph.sites)):
            site = item(graph.sites, visit)
            spin = fetch(spins, site)
            field = fetch(fields, site) if len(fields) else zeros_like(spin)
            for k in range(z):
                other = fetch(spins, item(graph.neighbours, z * visit + k))
                field = fma(fetch(couplings, item(graph.bonds, z * visit + k)), other, field)
            luck, a, b, c = sfc64(a, b, c, counter)
            counter += 1
            flips = _accepts(uniform_of(luck), -2.0 * spin * field, beta, rarity, real.barker)
            put(spins, site, select(flips, -1.0 * spin, spin))
    for k, words in ((0, a), (1, b), (2, c), (3, counter)):
        store(real.random, LANES * k, words)


@inline
def _energy(real: RealBonds, group: int) -> Lanes:
    spins, couplings, fields = real.spins, real.couplings[group], real.fields[group]
    even = odd = zeros_like(fetch(spins, 0))  # two sums hide the latency of adding
    for bond in range(len(real.ends.i)):
        product = fetch(spins, item(real.ends.i, bond)) * fetch(spins, item(real.ends.j, bond))
        even, odd = odd, fma(fetch(couplings, bond), product, even)
    for site in range(len(fields)):
        even, odd = odd, fma(fetch(fields, site), fetch(spins, site), even)
    return 0.0 - even - odd


@inline
def sweep_reals(
    rows: NDArray[np.uint8], graph: Graph, real: RealBonds, sweeps: int, z: int, energy: Reals
) -> None:
    """Make so many sweeps in each column of `rows` [site, column], and find the new energies."""
    groups, sites = len(real.couplings), len(graph.sites)
    for group in range(groups):
        for rung in range(len(real.beta)):
            column = rung * groups + group
            for site in range(sites):
                signs = splat(rows[site, column]) << load(_TO_SIGN, 0) & _SIGN
                put(real.spins, site, from_bits(signs | _ONE))
            _sweeps(graph, real, group, rung, sweeps, z)
            put(energy, column, _energy(real, group))
            for site in range(sites):
                rows[site, column] = sign_bits(to_bits(fetch(real.spins, site)))
