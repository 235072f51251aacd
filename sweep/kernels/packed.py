"""Local updates of the Ising model, 512 spins at a time. A set bit is an up spin."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, unrolled
from sweep.kernels.coins import toss
from sweep.kernels.layout import COUNTS, FINAL, LIVE, MISSING, PARITY, READS, WORDS, Layout
from sweep.kernels.simd import (
    LANES,
    Vector,
    Words,
    item,
    load,
    popcount,
    rotate,
    splat,
    store,
    total,
)


class Coins(NamedTuple):
    """The flip probabilities, and the state of the coins that are tossed for them."""

    planes: NDArray[np.int64]  # [missing bonds, spin, broken bonds < 8]: where its plane starts
    changes: Words
    state: Words


class Rule(NamedTuple):
    """The constants that a kernel is compiled for."""

    coordination: int
    saturation: int  # more broken bonds than this make no difference to a flip
    field: bool  # whether up and down spins differ
    planes: int  # distinct flip probabilities


@inline
def _pick(mask: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return otherwise ^ (mask & (chosen ^ otherwise))


@unrolled
def _find_broken(
    direction: int, found: Any, bits: Words, layout: Layout, first: int, z: int
) -> Any:
    """Put the sites that differ from their neighbour in each direction in front of those found."""
    (broken, at), recipes = found, layout.recipes
    neighbours = load(bits, first + item(recipes, at))
    if direction >= z // 2:
        neighbours = rotate(neighbours, item(recipes, at + 1))
    while item(recipes, at + 2):
        mask = load(layout.masks, item(recipes, at + 2))
        at += 3
        read = rotate(load(bits, first + item(recipes, at)), item(recipes, at + 1))
        neighbours = _pick(mask, read, neighbours)
    return (load(bits, first) ^ neighbours, *broken[:5]), at + 3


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
    return _pick(at_least[k], _plane(coins, slot, row + k + 1), flips)


@inline
def _flips(coins: Coins, slot: int, row: int, at_least: Any, saturation: int) -> Vector:
    """Each site's coin, from the plane for its number of broken bonds."""
    return _by_bonds(saturation, _plane(coins, slot, row), coins, slot, row, at_least)


@unrolled
def _count(k: int, bonds: Vector, broken: Any, flip: Vector, layout: Layout, last: int) -> Vector:
    """Count the broken bonds that no later visit touches. The last direction comes first."""
    return bonds + popcount((broken[k] ^ flip) & load(layout.masks, item(layout.recipes, last - k)))


@inline
def _next_coins(supply: Any, coins: Coins, words: int, planes: int) -> Any:
    """The slot of `words` unused words of coins. Visits to part of a vector share the second."""
    hand, cursor = supply
    whole = words == LANES
    if whole or cursor + words > LANES:
        hand = toss(hand, coins.changes, coins.state, planes, 0 if whole else LANES)
        cursor = cursor if whole else 0
    return (0, (hand, cursor)) if whole else (LANES + cursor, (hand, cursor + words))


@inline
def sweeps(bits: Words, layout: Layout, coins: Coins, supply: Any, rule: Rule, count: int) -> Any:
    """Make `count` sweeps, with coins from `supply`, a hand and a cursor.

    Returns the new supply, the broken bonds, and the up spins on each chequerboard colour.
    """
    recipes, masks, z = layout.recipes, layout.masks, rule.coordination
    bonds = up = none = splat(0)
    nothing = none, none, none, none, none, none
    for remaining in range(count - 1, -1, -1):
        for visit in range(0, layout.visits.size, 2):
            first, recipe = item(layout.visits, visit), item(layout.visits, visit + 1)
            slot, supply = _next_coins(supply, coins, item(recipes, recipe + WORDS), rule.planes)

            broken, _ = _find_broken(z, (nothing, recipe + READS), bits, layout, first, z)
            at_least = _tally(z, nothing, broken)
            spins, row = load(bits, first), 16 * item(recipes, recipe + MISSING)
            flip = _flips(coins, slot, row, at_least, rule.saturation)
            if rule.field:
                flip = _pick(spins, _flips(coins, slot, row + 8, at_least, rule.saturation), flip)
            live = load(masks, item(recipes, recipe + LIVE))
            spins ^= flip & live
            store(bits, first, spins)

            if remaining == 0:
                up += popcount(spins & live) << item(recipes, recipe + PARITY)
                if item(recipes, recipe + COUNTS):
                    bonds = _count(z, bonds, broken, flip, layout, recipe + FINAL + z - 1)
    both = total(up)
    return supply, total(bonds), both & 0xFFFFFFFF, both >> 32


@inline
def pack(spins: NDArray[np.uint8], layout: Layout, bits: Words) -> None:
    """Copy spins (0 or 1, in lattice order) to their bits."""
    bits[:] = 0
    for site in range(spins.size):
        at = np.uint64(item(layout.position, site))
        bits[at >> np.uint64(6)] |= np.uint64(spins[site]) << (at & np.uint64(63))


@inline
def unpack(bits: Words, layout: Layout, spins: NDArray[np.uint8]) -> None:
    """The inverse of `pack`."""
    for site in range(spins.size):
        at = np.uint64(item(layout.position, site))
        spins[site] = (bits[at >> np.uint64(6)] >> (at & np.uint64(63))) & np.uint64(1)
