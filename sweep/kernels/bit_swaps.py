"""Tempering for walkers that are one to a bit. A bit keeps its β, and the states change places.

The next rung of a walker lies `step` bits further on. Two rows after the sites travel with the
states, and say which of them are cooling, having last touched the hottest rung, and which warming.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.bit_sums import Counter, Reals, add_count
from sweep.kernels.bits import nothing
from sweep.kernels.chance import is_below_exp, uniform_of
from sweep.kernels.lanes import any_lane, fetch, from_bits, put, select, to_bits
from sweep.kernels.random import sfc64
from sweep.kernels.simd import BITS, LANES, Vector, Words, funnel, load, sign_bits, splat, store

#: The rows that follow the sites.
COOLING, WARMING, ALL_UP, ALL_DOWN = range(4)


class Rungs(NamedTuple):
    """The ladder, with a bit or a real for each walker."""

    step: int
    rises: NDArray[np.float64]  # [turn, ...]: β's rise to the next rung; negative if not its turn
    hottest: Words
    coldest: Words
    random: Words  # the four vectors of a generator
    chosen: Words  # scratch: all ones for each walker that swaps with the next rung
    chosen_bits: Words  # scratch: the same as a row
    differences: Words  # scratch, which begins with `margin` zeros
    margin: int


class Flow(NamedTuple):
    """Counts for each walker."""

    swaps: Reals
    arrivals: Reals  # at the hottest rung, from the coldest
    cooling: Reals
    warming: Reals


@inline
def _shifted(words: Words, at: int, bits: int) -> Vector:
    """The vector that begins so many bits after the word `at`."""
    at += bits >> 6
    return funnel(load(words, at + 1), load(words, at), bits & 63)


@inline
def _exchange(rows: NDArray[Any], size: int, chosen: Words, bits: int, rungs: Rungs) -> None:
    """In the rows of the first `size` words, exchange each chosen bit with the one `bits` on."""
    differences = rungs.differences[rungs.margin :]
    for offset in range(0, len(chosen), LANES):
        mask, at = load(chosen, offset), offset
        while at < size:
            store(differences, at, (load(rows, at) ^ _shifted(rows, at, bits)) & mask)
            at += len(chosen)
    for at in range(0, size, LANES):
        store(rows, at, load(rows, at) ^ load(differences, at) ^ _shifted(differences, at, -bits))


@inline
def _choose(energy: Reals, rungs: Rungs, rises: Reals, swaps: Reals) -> None:
    """Accept each swap with the probability min(1, exp(Δβ ΔH))."""
    a, b, c = load(rungs.random, 0), load(rungs.random, LANES), load(rungs.random, 2 * LANES)
    counter, chosen_bytes = load(rungs.random, 3 * LANES), rungs.chosen_bits.view(np.uint8)
    for k in range(len(rises)):
        rise, chosen = fetch(rises, k), splat(0)
        if any_lane(rise > -0.5):
            luck, a, b, c = sfc64(a, b, c, counter)
            counter += 1
            excess = from_bits(load(energy, LANES * k + rungs.step)) - fetch(energy, k)
            lucky = select(is_below_exp(uniform_of(luck), rise * excess), splat(-1), chosen)
            chosen = select(rise > -0.5, lucky, chosen)
            put(swaps, k, fetch(swaps, k) + from_bits(chosen & to_bits(1.0)))
        store(rungs.chosen, LANES * k, chosen)
        chosen_bytes[k] = sign_bits(chosen)
    for k, words in ((0, a), (1, b), (2, c), (3, counter)):
        store(rungs.random, LANES * k, words)


@inline
def _count(bits: Vector, counter: Counter, out: Reals, vector: int) -> None:
    add_count((bits, *nothing()[1:]), counter, 1.0, out, vector)


@subroutine
def swap(rows: Words, energy: Reals, rungs: Rungs, flow: Flow, counter: Counter) -> None:
    """Offer swaps to the even pairs of rungs, and then to the odd ones.

    `energy` has each walker's H, and a margin after that.
    """
    width = len(rungs.hottest)
    sites = len(rows) // width - (ALL_DOWN + 1)
    for turn in range(2):
        _choose(energy, rungs, rungs.rises[turn], flow.swaps)
        _exchange(rows, (sites + ALL_UP) * width, rungs.chosen_bits, rungs.step, rungs)
        if not turn:
            _exchange(energy, len(rungs.chosen), rungs.chosen, 64 * rungs.step, rungs)
    for vector in range(64 * width // BITS):
        at = LANES * vector
        hottest, coldest = load(rungs.hottest, at), load(rungs.coldest, at)
        cooling = load(rows, (sites + COOLING) * width + at) | hottest
        warming = load(rows, (sites + WARMING) * width + at)
        _count(warming & hottest, counter, flow.arrivals, vector)
        cooling, warming = cooling & ~coldest, warming & ~hottest | cooling & coldest
        _count(cooling, counter, flow.cooling, vector)
        _count(warming, counter, flow.warming, vector)
        store(rows, (sites + COOLING) * width + at, cooling)
        store(rows, (sites + WARMING) * width + at, warming)
