"""Wolff and Swendsen-Wang updates of colours and of vectors.

A *move* is what is done to a cluster: colours are shifted by a constant modulo q; vectors are
reflected in the plane normal to an axis. Like colours are joined with probability 1 - exp(-β), and
vectors with probability 1 - exp(-2β (s·axis)(s'·axis)) where that is positive.
"""

from typing import Any

import numpy as np

from sweep.jit import by_dimensions, inline, subroutine
from sweep.kernels.coins import FIRST_PLANE, put_down, take_up, toss
from sweep.kernels.local import other_colour
from sweep.kernels.random import below, direction, uniform, word
from sweep.kernels.simd import LANES, Words, item
from sweep.kernels.sites import (
    Shape,
    Sites,
    Spins,
    dot,
    neighbour,
    plus,
    polished,
    set_vector,
    vector,
)

_BYTES = 16 * LANES  # in the two slots of a plane of coins


@subroutine
def _toss_bonds(coins: Words, changes: Words) -> None:
    hand = take_up(coins)
    for slot in range(0, 2 * LANES, LANES):
        hand = toss(hand, changes, coins, 1, slot)
    put_down(hand, coins)


def _colour_bonds(spins: Spins, source: Any, sites: Sites, shape: Shape, site: int, _: Any) -> Any:
    """One byte of coins says in which directions the site joins a like colour."""
    coins, cursor = source[1:]
    if cursor == _BYTES:
        _toss_bonds(coins, sites.bond_changes)
        cursor = 0
    byte = item(coins, FIRST_PLANE + (cursor >> 3)) >> (8 * (cursor & 7))
    return (item(spins, site), byte), (source[0], coins, cursor + 1)


def _vector_bonds(
    spins: Spins, source: Any, sites: Sites, shape: Shape, site: int, axis: Any
) -> Any:
    return (2 * sites.beta * dot(vector(spins, shape, site), axis), axis), source


def _colour_joins(spins: Spins, random: Words, _: Shape, bonds: Any, k: int, other: int) -> Any:
    colour, byte = bonds
    return (item(spins, other) == colour) & (byte >> k)


def _vector_joins(spins: Spins, random: Words, shape: Shape, bonds: Any, _: int, other: int) -> Any:
    strength, axis = bonds
    cost = strength * dot(vector(spins, shape, other), axis)
    return np.int64(cost > 0 and uniform(random) >= np.exp(-cost))


def _shift(spins: Spins, sites: Sites, _: Shape, site: int, shift: int) -> None:
    colour = item(spins, site) + shift
    spins[np.uint64(site)] = colour - sites.q * (colour >= sites.q)


def _reflect(spins: Spins, _: Sites, shape: Shape, site: int, axis: Any) -> None:
    old = vector(spins, shape, site)
    set_vector(spins, shape, site, polished(plus(old, -2 * dot(old, axis), axis)))


_bonds = by_dimensions(_colour_bonds, _vector_bonds)
_joins = by_dimensions(_colour_joins, _vector_joins)
_apply = by_dimensions(_shift, _reflect)
_new_move = by_dimensions(
    lambda _, random, sites, shape: other_colour(word(random), sites, shape, 0),
    lambda _, random, sites, shape: direction(random, shape.components),
)
# In Swendsen-Wang: whether to move one cluster, and how. The axis must be the same for all.
_cluster_move = by_dimensions(
    lambda _, random, sites, move: (True, below(random, sites.q)),
    lambda _, random, sites, axis: (below(random, 2) == 1, axis),
)


@inline
def _grow(spins: Spins, source: Any, sites: Sites, shape: Shape, seed: int, move: Any) -> Any:
    """Gather the cluster of `seed` among the sites not yet taken, and return its size."""
    cluster, taken = sites.cluster, sites.taken
    cluster[0], taken[seed] = seed, 1
    done, size = 0, 1
    while done < size:
        site = item(cluster, done)
        bonds, source = _bonds(spins, source, sites, shape, site, move)
        for k in range(shape.coordination):
            # No branch here: whether a site joins is as hard to predict as a coin.
            other = neighbour(sites, site, k)
            was_taken = item(taken, other)
            joins = _joins(spins, source[0], shape, bonds, k, other) & (was_taken ^ 1)
            cluster[np.uint64(size)], taken[np.uint64(other)] = other, was_taken | joins
            size += joins
        done += 1
    return size, source


@inline
def wolff(spins: Spins, random: Words, coins: Words, sites: Sites, shape: Shape, count: int) -> int:
    """Move `count` single clusters, and return the sum of their sizes."""
    source, moved = (random, coins, np.int64(_BYTES)), 0
    for _ in range(count):
        move = _new_move(spins, random, sites, shape)
        size, source = _grow(spins, source, sites, shape, below(random, len(sites.kinds)), move)
        for k in range(size):
            site = item(sites.cluster, k)
            _apply(spins, sites, shape, site, move)
            sites.taken[np.uint64(site)] = 0
        moved += size
    return moved


@inline
def swendsen_wang(spins: Spins, random: Words, coins: Words, sites: Sites, shape: Shape) -> None:
    """Divide the lattice into clusters, and move each at random."""
    source, common = (random, coins, np.int64(_BYTES)), _new_move(spins, random, sites, shape)
    for seed in range(len(sites.kinds)):
        if not item(sites.taken, seed):
            size, source = _grow(spins, source, sites, shape, seed, common)
            moves, move = _cluster_move(spins, random, sites, common)
            for k in range(size if moves else 0):
                _apply(spins, sites, shape, item(sites.cluster, k), move)
    sites.taken[:] = 0
