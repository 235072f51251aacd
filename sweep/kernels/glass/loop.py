"""The loop that advances a block of disordered Ising models: sweep, measure and swap."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, kernel
from sweep.kernels.glass.equal_bonds import Bonds, Coins, Graph, sweep_bits
from sweep.kernels.glass.measure import Pairs, Probes, Singles, measure_one, measure_pair
from sweep.kernels.glass.real_bonds import RealBonds, sweep_reals
from sweep.kernels.glass.sums import Counter, Reals, add_terms, copy
from sweep.kernels.glass.swaps import Flow, Rungs, swap
from sweep.kernels.lanes import fetch, put
from sweep.kernels.simd import LANES, Words


class Glass(NamedTuple):
    """A block's walkers, and all that measuring and swapping them takes."""

    rows: Words  # [replica, word]
    energy: Reals  # [replica, ...], with the margin that swapping needs
    bonds: Bonds
    occupied: Words  # a row for each site; empty if there are no vacancies
    probes: Probes
    rungs: Rungs
    counter: Counter


class Tallies(NamedTuple):
    singles: Singles
    pairs: Pairs
    histogram: NDArray[np.int64]
    flow: Flow


class Times(NamedTuple):
    """In sweeps: where a call begins and ends, and the intervals of `Block`."""

    first: int
    end: int
    every: int
    swap_every: int


class EqualBonds(NamedTuple):
    """What the sweeps of `equal_bonds` need."""

    coins: Coins  # each array has a first axis for the vectors of a row
    coupling: float  # the size of every bond's J


@kernel
def _measure_and_swap(glass: Glass, tallies: Tallies, measures: bool, swaps: bool) -> None:
    rows, probes, counter = glass.rows, glass.probes, glass.counter
    for replica in range(len(rows) if measures else 0):
        own = rows[replica]
        for at in range(len(glass.occupied)):  # sums over sites take a vacancy's bit to be 0
            own[at] &= glass.occupied[at]
        measure_one(own, glass.energy[replica], probes, counter, tallies.singles, replica)
        if replica % 2:
            sums, weight = (tallies.pairs, tallies.histogram), 1 / (len(rows) // 2)
            measure_pair(rows[replica - 1], own, glass.bonds, probes, counter, *sums, weight)
    for replica in range(len(rows) if swaps else 0):
        swap(rows[replica], glass.energy[replica], glass.rungs, tallies.flow, counter)


@kernel
def _count_energy(glass: Glass, replica: int, coupling: float) -> None:
    probes = glass.probes
    copy(probes.links, probes.last)
    add_terms(glass.rows[replica], probes.ends, glass.bonds, glass.counter, -2.0, probes.last)
    for k in range(len(probes.last)):
        put(glass.energy[replica], k, -coupling * fetch(probes.last, k))


@inline
def _next_stop(now: int, every: int, swap_every: int) -> tuple[int, bool, bool]:
    """The next sweep after which something is due; and whether a sample is, and whether swaps."""
    sample = now - now % every + every
    swaps = now - now % swap_every + swap_every if swap_every else sample + 1
    return min(sample, swaps), sample <= swaps, swaps <= sample


@functools.cache
def bits_loop(z: int, gaps: bool, planes: int) -> Callable[..., None]:
    """The compiled loop for bonds of one size: z at a site, and with `gaps` some are missing."""

    @kernel
    def run(glass: Glass, graph: Graph, equal: EqualBonds, tallies: Tallies, times: Times) -> None:
        now = times.first
        state, changes = equal.coins
        while now < times.end:
            then, measures, swaps = _next_stop(now, times.every, times.swap_every)
            for replica in range(len(glass.rows)):
                for vector in range(len(state)):
                    at = LANES * vector
                    bonds = Bonds(glass.bonds.negative[at:], glass.bonds.present[at:])
                    coins = Coins(state[vector], changes[vector])
                    rows = glass.rows[replica][at:]
                    sweep_bits(rows, graph, bonds, coins, then - now, z, gaps, planes)
                _count_energy(glass, replica, equal.coupling)
            _measure_and_swap(glass, tallies, measures, swaps)
            now = then

    return run


@functools.cache
def reals_loop(z: int, gaps: bool) -> Callable[..., None]:
    """The compiled loop for real couplings: z at a site, and with `gaps` some are missing."""

    @kernel
    def run(glass: Glass, graph: Graph, real: RealBonds, tallies: Tallies, times: Times) -> None:
        now = times.first
        while now < times.end:
            then, measures, swaps = _next_stop(now, times.every, times.swap_every)
            for replica in range(len(glass.rows)):
                spins, energy = real.columns[replica], glass.energy[replica]
                sweep_reals(spins, graph, real, then - now, energy, z, gaps)
            _measure_and_swap(glass, tallies, measures, swaps)
            now = then

    return run
