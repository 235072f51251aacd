"""Biased coins in bulk: bits that are 1 with a given probability, exact to 2⁻⁶⁴.

A site reads fair bits until the first 0. If that is bit j, which has probability 2⁻ʲ, the coin
shows the jth binary digit of p. The coins of several probabilities, one *plane* for each, come
from the same fair bits, because a site looks at one plane only.

Eight fair bits settle all but 1 site in 256. Those few take the rest of their bits from a shared
*tail*, which is drawn afresh before any of its positions would serve a second site.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from sweep.jit import inline
from sweep.kernels.random import sfc64, streams
from sweep.kernels.simd import LANES, Vector, Words, item, load, nonzero, splat, store

# The state is a flat array of vectors. It starts with the generator: two vectors of SFC64 streams,
# which hide each other's latency, and their counter. Next are the tail's spent positions, and a
# cursor for whoever takes the coins. Each plane then has two slots for coins, and its tail.
_SPENT = 7 * LANES
CURSOR = 8 * LANES
FIRST_PLANE = 9 * LANES
PLANE = 3 * LANES
ALL_PLANES = -1
_TAIL = FIRST_PLANE + 2 * LANES
DIGITS = 64  # of a probability
OWN_DIGITS = 8  # those that a site draws for itself; the others come from the tail


class Tosser(NamedTuple):
    """The part of the state that a kernel holds in registers while it tosses."""

    generator: Any
    spent: Vector


def seed(rng: np.random.Generator, planes: int) -> Words:
    """A new state, with no coins tossed yet."""
    first, second = streams(rng, 2 * LANES).reshape(2, LANES, 4).swapaxes(1, 2)
    state = np.zeros(FIRST_PLANE + planes * PLANE, np.uint64)
    state[:_SPENT] = np.concatenate([first[:3], second]).ravel()
    state[_SPENT:CURSOR] = 2**64 - 1
    state[CURSOR] = LANES
    return state


def digit_changes(probabilities: Sequence[Decimal]) -> Words:
    """For each plane and digit, all ones where that digit differs from the one before.

    A coin starts at 0 and turns over at each such digit that its site reaches.
    """
    ratios = (p.as_integer_ratio() for p in probabilities)
    scaled = [min((top << DIGITS) // bottom, 2**DIGITS - 1) for top, bottom in ratios]
    changes = np.array([p ^ p >> 1 for p in scaled], ">u8")
    return np.negative(np.unpackbits(changes.view(np.uint8)).astype(np.uint64))


@inline
def _two_vectors(generator: Any) -> tuple[Vector, Vector, Any]:
    a, b, c, d, e, f, counter = generator
    first, a, b, c = sfc64(a, b, c, counter)
    second, d, e, f = sfc64(d, e, f, counter)
    return first, second, (a, b, c, d, e, f, counter + 1)


@inline
def eight_bits(generator: Any) -> tuple[Any, Vector, Any]:
    """Each site's own fair bits, and the sites that these leave unsettled."""
    a, b, generator = _two_vectors(generator)
    c, d, generator = _two_vectors(generator)
    e, f, generator = _two_vectors(generator)
    g, h, generator = _two_vectors(generator)
    return (a, b, c, d, e, f, g, h), a & b & c & d & e & f & g & h, generator


@inline
def four_bits(generator: Any, unsettled: Vector) -> tuple[Any, Vector, Any]:
    """The sites that reach each of four more digits, and those that go on past them."""
    p, q, generator = _two_vectors(generator)
    r, s, generator = _two_vectors(generator)
    p &= unsettled
    q &= p
    r &= q
    return (unsettled, p, q, r), r & s, generator


@inline
def _four_digits(coins: Vector, reached: Any, changes: Words, at: int) -> Vector:
    for j in range(4):
        coins ^= reached[j] & item(changes, at + j)
    return coins


@inline
def _horner(coins: Vector, fair: Any, changes: Words, at: int) -> Vector:
    for j in range(3, -1, -1):
        coins = coins & fair[j] ^ item(changes, at + j)
    return coins


@inline
def _draw_tail(generator: Any, changes: Words, state: Words, planes: int) -> Any:
    unsettled = splat(-1)
    for plane in range(planes):
        store(state, _TAIL + plane * PLANE, splat(0))
    for digit in range(OWN_DIGITS, DIGITS, 4):
        reached, unsettled, generator = four_bits(generator, unsettled)
        for plane in range(planes):
            at = _TAIL + plane * PLANE
            tail = _four_digits(load(state, at), reached, changes, plane * DIGITS + digit)
            store(state, at, tail)
        if not nonzero(unsettled):
            break
    return generator


@inline
def take_up(state: Words) -> Tosser:
    """Bring the generator into registers."""
    first = load(state, 0), load(state, LANES), load(state, 2 * LANES)
    second = load(state, 3 * LANES), load(state, 4 * LANES), load(state, 5 * LANES)
    return Tosser((*first, *second, load(state, 6 * LANES)), load(state, _SPENT))


@inline
def put_down(tosser: Tosser, state: Words) -> None:
    """The inverse of `take_up`."""
    generator, spent = tosser
    for k in range(7):
        store(state, k * LANES, generator[k])
    store(state, _SPENT, spent)


@inline
def fair_words(state: Words, out: Words, count: int) -> None:
    """Plain random words from the same generator: `count`, rounded up to whole pairs of vectors."""
    generator, spent = take_up(state)
    for at in range(0, count, 2 * LANES):
        first, second, generator = _two_vectors(generator)
        store(out, at, first)
        store(out, at + LANES, second)
    put_down(Tosser(generator, spent), state)


@inline
def toss(
    tosser: Tosser, changes: Words, state: Words, planes: int, slot: int, wanted: int = ALL_PLANES
) -> Tosser:
    """Put a vector of new coins into each plane whose bit is `wanted`, `slot` words from its start.

    With fair bits a, b, ... the coin is change₀ ^ a & (change₁ ^ b & (...)), by Horner's rule.
    """
    generator, spent = tosser
    fair, unsettled, generator = eight_bits(generator)
    if nonzero(unsettled & spent):
        generator, spent = _draw_tail(generator, changes, state, planes), splat(0)
    for plane in range(planes):
        if wanted >> plane & 1:
            coins = load(state, _TAIL + plane * PLANE)
            coins = _horner(coins, fair[4:], changes, plane * DIGITS + 4)
            coins = _horner(coins, fair[:4], changes, plane * DIGITS)
            store(state, FIRST_PLANE + plane * PLANE + slot, coins)
    return Tosser(generator, spent | unsettled)
