"""Tempering for walkers that are one to a bit. A bit keeps its β, and the states change places.

The next rung of a walker lies `step` bits further on. Two rows after the sites travel with the
states, and say which of them are cooling, having last touched the hottest rung, and which warming.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.chance import is_below_exp, uniform_of
from sweep.kernels.glass.equal_bonds import nothing
from sweep.kernels.glass.sums import Counter, Reals, add_count
from sweep.kernels.lanes import as_byte, fetch, from_bits, of_byte, put, select
from sweep.kernels.random import next_word
from sweep.kernels.simd import BITS, LANES, Vector, Words, funnel, load, splat, store

#: The rows that follow the sites.
COOLING, WARMING, ALL_UP, ALL_DOWN = range(4)
#: In place of the rise of β, for a walker that offers no swap in a turn.
NO_TURN = -1.0


class Rungs(NamedTuple):
    """The ladder, with a bit or a real for each walker."""

    step: int
    rises: NDArray[np.float64]  # [turn, ...]: β's rise to the next rung, or `NO_TURN`
    hottest: Words
    coldest: Words
    random: Any  # one record, with the four vectors of a generator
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
    generator, chosen_bytes = fetch(rungs.random, 0), rungs.chosen_bits.view(np.uint8)
    for k in range(len(rises)):
        rise = fetch(rises, k)
        offered = as_byte(rise > NO_TURN)
        if offered:
            luck, generator = next_word(generator)
            excess = from_bits(load(energy, LANES * k + rungs.step)) - fetch(energy, k)
            offered &= as_byte(is_below_exp(uniform_of(luck), rise * excess))
            put(swaps, k, fetch(swaps, k) + select(of_byte(offered), 1.0, 0.0))
        store(rungs.chosen, LANES * k, select(of_byte(offered), splat(-1), splat(0)))
        chosen_bytes[k] = offered
    put(rungs.random, 0, generator)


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
