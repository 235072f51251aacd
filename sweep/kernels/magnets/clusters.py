"""Cluster updates: Wolff, Phys. Rev. Lett. 62, 361 (1989); Swendsen and Wang, 58, 86 (1987).

A *move* is what is done to a cluster: colours are shifted by a constant modulo q; vectors are
reflected in the plane normal to an axis. Like colours are joined with probability 1 - exp(-βJ), and
vectors with probability 1 - exp(-2βJ (s·axis)(s'·axis)) where that is positive.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.chance import is_below_exp, uniform_of
from sweep.kernels.coins import FIRST_PLANE, put_down, take_up, toss
from sweep.kernels.lanes import fetch, fma, put
from sweep.kernels.magnets.spins import Neighbours, Spins, by_spin, coordination, dot, polished
from sweep.kernels.random import below, direction, word
from sweep.kernels.simd import LANES, Words, item

#: Colours with one coupling and at most so many neighbours take their bonds from a byte of coins.
COINS_PER_SITE = 8
_BYTES = 16 * LANES  # in the two slots of a plane of coins


class Growth(NamedTuple):
    """What the clusters of one chain grow with."""

    random: Words
    coins: Words
    bond_changes: Words  # the digits of the probability that like colours are joined
    beta: float
    q: int
    members: NDArray[np.int32]  # scratch: the sites of one cluster, and one more
    taken: NDArray[np.uint8]  # scratch: whether a site is in a cluster


@subroutine
def _toss_bonds(coins: Words, changes: Words) -> None:
    tosser = take_up(coins)
    for slot in range(0, 2 * LANES, LANES):
        tosser = toss(tosser, changes, coins, 1, slot)
    put_down(tosser, coins)


def _colour_site(spins: Spins, growth: Growth, by_coins: bool, site: int, _: Any, at: int) -> Any:
    """A site's colour and the byte that says in which directions it joins; and the next `at`."""
    if not by_coins:
        return (item(spins, site), 0), at
    if at == _BYTES:
        _toss_bonds(growth.coins, growth.bond_changes)
        at = 0
    byte = item(growth.coins, FIRST_PLANE + (at >> 3)) >> (8 * (at & 7))
    return (item(spins, site), byte), at + 1


def _vector_site(spins: Spins, growth: Growth, _: bool, site: int, axis: Any, at: int) -> Any:
    """The factor of J s'·axis in the cost of leaving a neighbour behind."""
    return (2 * growth.beta * dot(fetch(spins, site), axis), axis), at


@inline
def _holds(random: Words, cost: float) -> int:
    """1 with the probability 1 - exp(-cost), if that is positive. A branch would be slower."""
    return int(cost > 0) & int(not is_below_exp(uniform_of(word(random)), -cost))


def _colour_joins(
    spins: Spins, growth: Growth, by_coins: bool, site: Any, k: int, other: int, coupling: float
) -> Any:
    colour, byte = site
    if by_coins:
        return (item(spins, other) == colour) & (byte >> k)
    return _holds(growth.random, (item(spins, other) == colour) * growth.beta * coupling)


def _vector_joins(
    spins: Spins, growth: Growth, _: bool, site: Any, k: int, other: int, coupling: float
) -> Any:
    strength, axis = site
    return _holds(growth.random, strength * coupling * dot(fetch(spins, other), axis))


def _shift(spins: Spins, q: int, site: int, shift: int) -> None:
    colour = item(spins, site) + shift
    put(spins, site, colour - q * (colour >= q))


def _reflect(spins: Spins, _: int, site: int, axis: Any) -> None:
    old = fetch(spins, site)
    put(spins, site, polished(fma(-2 * dot(old, axis), axis, old)))


_site = by_spin(_colour_site, _vector_site)
_joins = by_spin(_colour_joins, _vector_joins)
_apply = by_spin(_shift, _reflect)
_new_move = by_spin(
    lambda _, growth: 1 + below(growth.random, growth.q - 1),
    lambda _, growth: (1.0,),
    lambda _, growth: direction(growth.random, 2)[:2],
    lambda _, growth: direction(growth.random, 3),
)
# In Swendsen-Wang: whether to move one cluster, and how. The axis must be the same for all.
_cluster_move = by_spin(
    lambda _, growth, move: (True, below(growth.random, growth.q)),
    lambda _, growth, axis: (below(growth.random, 2) == 1, axis),
)


@inline
def _grow(
    spins: Spins, table: Neighbours, growth: Growth, by_coins: bool, seed: int, move: Any, at: Any
) -> Any:
    """Gather the cluster of `seed` among the sites not yet taken.

    Returns its size, and how far the bytes of coins have been used.
    """
    members, taken = growth.members, growth.taken
    members[0], taken[seed] = seed, 1
    done, size = 0, 1
    while done < size:
        site = item(members, done)
        row = item(table.rows, site)
        here, at = _site(spins, growth, by_coins, site, move, at)
        for k in range(coordination(table)):
            # No branch here: whether a site joins is as hard to predict as a coin.
            other, coupling = site + item(table.strides, row + k), fetch(table.couplings, row + k)
            was_taken = item(taken, other)
            joins = _joins(spins, growth, by_coins, here, k, other, coupling) & (was_taken ^ 1)
            put(members, size, other)
            put(taken, other, was_taken | joins)
            size += joins
        done += 1
    return size, at


@inline
def wolff(spins: Spins, table: Neighbours, growth: Growth, by_coins: bool, count: int) -> int:
    """Move `count` single clusters, and return the sum of their sizes."""
    at, moved = np.int64(_BYTES), 0
    for _ in range(count):
        move = _new_move(spins, growth)
        seed = below(growth.random, len(table.rows))
        size, at = _grow(spins, table, growth, by_coins, seed, move, at)
        for k in range(size):
            site = item(growth.members, k)
            _apply(spins, growth.q, site, move)
            put(growth.taken, site, 0)
        moved += size
    return moved


@inline
def swendsen_wang(spins: Spins, table: Neighbours, growth: Growth, by_coins: bool) -> None:
    """Divide the lattice into clusters, and move each at random."""
    at, common = np.int64(_BYTES), _new_move(spins, growth)
    for seed in range(len(table.rows)):
        if not item(growth.taken, seed):
            size, at = _grow(spins, table, growth, by_coins, seed, common, at)
            moves, move = _cluster_move(spins, growth, common)
            for k in range(size if moves else 0):
                _apply(spins, growth.q, item(growth.members, k), move)
    growth.taken[:] = 0
