"""Local updates of the Ising model, 512 spins at a time. A set bit is an up spin."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, unrolled
from sweep.kernels.coins import ALL_PLANES, CURSOR, Tosser, toss
from sweep.kernels.ising.layout import Layout
from sweep.kernels.ising.recipes import (
    COLOUR,
    COUNTS,
    FINAL,
    HIGH,
    LIVE,
    LOW,
    MISSING,
    NEXT_MASK,
    READ_SIZE,
    READS,
    SHIFT,
    WORDS,
)
from sweep.kernels.simd import (
    LANES,
    Vector,
    Words,
    funnel,
    item,
    load,
    pick,
    popcount,
    splat,
    store,
    total,
)

#: The length of a row of `Coins.planes`: more than a site has bonds.
CASES = 8


class Coins(NamedTuple):
    """The flip probabilities, and the state of the coins that are tossed for them."""

    planes: NDArray[np.int64]  # [missing bonds, spin, broken bonds]: where its plane starts
    wanted: NDArray[np.int64]  # [missing bonds]: a bit for each plane that such sites look at
    changes: Words
    state: Words


class Rule(NamedTuple):
    """The constants that a kernel is compiled for."""

    coordination: int
    saturation: int  # more broken bonds than this make no difference to a flip
    field: bool  # whether up and down spins differ
    planes: int  # distinct flip probabilities
    open_edges: bool


class Counts(NamedTuple):
    """What a sweep leaves behind."""

    broken_bonds: int
    up: int
    odd_up: int  # on the chequerboard's second colour, if they were counted


@inline
def _read(bits: Words, first: int, recipes: NDArray[np.int64], at: int) -> Vector:
    low, high = first + item(recipes, at + LOW), first + item(recipes, at + HIGH)
    return funnel(load(bits, high), load(bits, low), item(recipes, at + SHIFT))


@unrolled
def _find_broken(
    direction: int, found: Any, bits: Words, layout: Layout, first: int, z: int
) -> Any:
    """Put the sites that differ from their neighbour in each direction in front of those found."""
    (broken, at), recipes = found, layout.recipes
    if direction < z // 2:
        neighbours = load(bits, first + item(recipes, at + LOW))
    else:
        neighbours = _read(bits, first, recipes, at)
    while item(recipes, at + NEXT_MASK):
        mask = load(layout.masks, item(recipes, at + NEXT_MASK))
        at += READ_SIZE
        neighbours = pick(mask, _read(bits, first, recipes, at), neighbours)
    return (load(bits, first) ^ neighbours, *broken[:-1]), at + READ_SIZE


@unrolled
def _tally(direction: int, at_least: Any, broken: Any) -> Any:
    """The sites with at least 1, 2, ... 6 broken bonds."""
    (a, b, c, d, e, f), bond = at_least, broken[direction]
    return a | bond, b | a & bond, c | b & bond, d | c & bond, e | d & bond, f | e & bond


@inline
def _plane(coins: Coins, slot: int, case: int) -> Vector:
    return load(coins.state, slot + item(coins.planes, case))


@unrolled
def _by_bonds(k: int, flips: Vector, coins: Coins, slot: int, row: int, at_least: Any) -> Vector:
    return pick(at_least[k], _plane(coins, slot, row + k + 1), flips)


@inline
def _flips(coins: Coins, slot: int, row: int, at_least: Any, saturation: int) -> Vector:
    """Each site's coin, from the plane for its number of broken bonds."""
    return _by_bonds(saturation, _plane(coins, slot, row), coins, slot, row, at_least)


@unrolled
def _count(k: int, bonds: Vector, broken: Any, flip: Vector, layout: Layout, last: int) -> Vector:
    """Count the broken bonds that no later visit touches. The last direction comes first."""
    return bonds + popcount((broken[k] ^ flip) & load(layout.masks, item(layout.recipes, last - k)))


@inline
def _next_coins(
    tosser: Tosser, coins: Coins, words: int, planes: int, wanted: int
) -> tuple[Tosser, int]:
    """Find `words` unused words of coins, and return where they start within each plane.

    A visit to a whole vector tosses into the first slot. Shorter visits share the second.
    """
    if words == LANES:
        return toss(tosser, coins.changes, coins.state, planes, 0, wanted), 0
    used = item(coins.state, CURSOR)
    if used + words > LANES:
        tosser, used = toss(tosser, coins.changes, coins.state, planes, LANES, ALL_PLANES), 0
    coins.state[CURSOR] = used + words
    return tosser, LANES + used


@inline
def sweeps(
    bits: Words,
    layout: Layout,
    coins: Coins,
    tosser: Tosser,
    rule: Rule,
    count: int,
    by_colour: bool,
) -> tuple[Tosser, Counts]:
    """Make `count` sweeps, and count bonds and spins during the last."""
    recipes, masks, z = layout.recipes, layout.masks, rule.coordination
    bonds = up = odd_up = none = splat(0)
    nothing = none, none, none, none, none, none
    for remaining in range(count - 1, -1, -1):
        for visit in range(0, layout.visits.size, 2):
            first, recipe = item(layout.visits, visit), item(layout.visits, visit + 1)
            words, missing, wanted = item(recipes, recipe + WORDS), 0, ALL_PLANES
            if rule.open_edges:
                missing = item(recipes, recipe + MISSING)
                if visit != layout.last_whole:  # that one's coins are saved with the state
                    wanted = item(coins.wanted, missing)
            tosser, slot = _next_coins(tosser, coins, words, rule.planes, wanted)

            broken, _ = _find_broken(z, (nothing, recipe + READS), bits, layout, first, z)
            at_least = _tally(z, nothing, broken)
            spins, row = load(bits, first), 2 * CASES * missing
            flip = _flips(coins, slot, row, at_least, rule.saturation)
            if rule.field:
                flip_if_up = _flips(coins, slot, row + CASES, at_least, rule.saturation)
                flip = pick(spins, flip_if_up, flip)
            live = load(masks, item(recipes, recipe + LIVE))
            spins ^= flip & live
            store(bits, first, spins)

            if remaining == 0:
                now_up = popcount(spins & live)
                up += now_up
                if by_colour and item(recipes, recipe + COLOUR):
                    odd_up += now_up
                if item(recipes, recipe + COUNTS):
                    bonds = _count(z, bonds, broken, flip, layout, recipe + FINAL + z - 1)
    both = total(bonds << 32 | up)  # one sum across the lanes costs half as much as two
    return tosser, Counts(both >> 32, both & 0xFFFFFFFF, total(odd_up))
