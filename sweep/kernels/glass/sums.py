"""Sums over the sites or bonds of walkers that are one to a bit, as a real for each walker."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.glass.equal_bonds import Bonds, add_three, carry_into, nothing
from sweep.kernels.lanes import fetch, fma, put, to_real
from sweep.kernels.simd import BITS, LANES, Vector, Words, item, load, splat, spread, store

#: A real for each walker, as [walker // LANES, lane].
Reals = NDArray[np.float64]
#: Terms are added so many at a time, so a list of them is padded with terms that are 0.
TERMS_AT_ONCE = 4
_FULL_COUNT = 255 // TERMS_AT_ONCE * TERMS_AT_ONCE


class Terms(NamedTuple):
    """Each term is 1 where the bits of two rows differ."""

    i: NDArray[np.uint32]
    j: NDArray[np.uint32]


class Waves(NamedTuple):
    """Sums Σ w s over the sites. Those with the same |w| form a group, and are counted together."""

    terms: Terms
    first_term: NDArray[np.int64]  # of each group, and then the end
    weights: NDArray[np.float64]  # what each of a group's terms adds
    first_group: NDArray[np.int64]  # of each wave, and then the end
    base: NDArray[np.float64]  # [wave, ...]: the sum if all terms are 0


class Counter(NamedTuple):
    """Scratch space for counting."""

    digits: Words  # [digit, lane]
    counts: NDArray[np.uint8]  # [BITS // LANES, lane]


@inline
def add_count(count: Any, counter: Counter, weight: float, out: Reals, vector: int) -> None:
    """Add a multiple of a count to the sums of the walkers in one vector of a row."""
    a, b, c, d, e, f, g, h = count
    for digit, bits in ((0, a), (1, b), (2, c), (3, d), (4, e), (5, f), (6, g), (7, h)):
        store(counter.digits, LANES * digit, bits)
    for lane in range(LANES):
        counts = splat(0)
        for digit in range(len(count)):
            counts |= spread(item(counter.digits, LANES * digit + lane)) << digit
        store(counter.counts, BITS // LANES * lane, counts)
    for k in range(BITS // LANES):
        at = BITS // LANES * vector + k
        put(out, at, fma(weight, to_real(fetch(counter.counts, k)), fetch(out, at)))


@inline
def _term(rows: Words, terms: Terms, bonds: Bonds, k: int, width: int, offset: int) -> Vector:
    found = load(rows, item(terms.i, k) + offset) ^ load(rows, item(terms.j, k) + offset)
    if len(bonds.negative):
        found ^= load(bonds.negative, k * width + offset)
    return found & load(bonds.present, k * width + offset) if len(bonds.present) else found


@subroutine
def add_terms(
    rows: Words, terms: Terms, bonds: Bonds, counter: Counter, weight: float, out: Reals
) -> None:
    """Add `weight` for each term that is 1. Given `bonds`, those are the broken ones."""
    width = LANES * out.size // BITS
    for offset in range(0, width, LANES):
        for first in range(0, len(terms.i), _FULL_COUNT):
            count = nothing()
            for k in range(first, min(first + _FULL_COUNT, len(terms.i)), TERMS_AT_ONCE):
                a = _term(rows, terms, bonds, k, width, offset)
                b = _term(rows, terms, bonds, k + 1, width, offset)
                c = _term(rows, terms, bonds, k + 2, width, offset)
                d = _term(rows, terms, bonds, k + 3, width, offset)
                ones, early = add_three(count[0], a, b)
                ones, late = add_three(ones, c, d)
                twos, to_fours = add_three(count[1], early, late)
                count = carry_into(count, ones, twos, to_fours)
            add_count(count, counter, weight, out, offset // LANES)


@inline
def copy(source: Reals, target: Reals) -> None:
    for k in range(len(target)):
        put(target, k, fetch(source, k))


@subroutine
def sum_waves(rows: Words, waves: Waves, counter: Counter, last: Reals, power: Reals) -> None:
    """Put the last wave's sum into `last`, and the squares of all, added up, into `power`."""
    plain = Bonds(rows[:0], rows[:0])
    for wave in range(len(waves.base)):
        copy(waves.base[wave], last)
        for group in range(waves.first_group[wave], waves.first_group[wave + 1]):
            first, end = waves.first_term[group], waves.first_term[group + 1]
            terms = Terms(waves.terms.i[first:end], waves.terms.j[first:end])
            add_terms(rows, terms, plain, counter, waves.weights[group], last)
        for k in range(len(power)):
            square = fetch(last, k) * fetch(last, k)
            put(power, k, fetch(power, k) + square if wave else square)
