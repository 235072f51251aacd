"""Sweeps of Ising models whose bonds are +J, -J or missing, with one *walker* to each bit.

A site is a row of vectors, in which a bit is 1 where that walker's spin is down. Each walker has
its own bonds, its own β and its own random bits: the coins are those of `coins`, but the digits of
their probabilities differ from bit to bit.

A site's *score* counts its broken bonds. If bonds can be missing, a broken one counts 2 and a
missing one 1. Each score has a *plane* of coins, and the last plane serves all higher scores too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, kernel
from sweep.kernels.coins import (
    DIGITS,
    FIRST_PLANE,
    OWN_DIGITS,
    Tosser,
    eight_bits,
    four_bits,
    put_down,
    take_up,
)
from sweep.kernels.simd import LANES, Vector, Words, item, load, nonzero, pick, splat, store


class Graph(NamedTuple):
    """A sweep's visits in order. Sites and bonds are given by where their rows begin."""

    sites: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]  # [visit, direction]
    bonds: NDArray[np.uint32]  # [visit, direction]


class Bonds(NamedTuple):
    """A row for each bond. An array is empty if all of its bits would be alike."""

    negative: Words
    present: Words


class Coins(NamedTuple):
    """The coins of one vector of each row."""

    state: Words  # as in `coins`, but a plane is just its tail
    changes: Words  # [plane, digit]: where a digit of the probability differs from the one before


@inline
def add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """The ones and the twos of a + b + c, in each bit."""
    return a ^ b ^ c, (a & b) | (c & (a ^ b))


@inline
def nothing() -> Any:
    """A count up to 255 in each bit, as its binary digits from the lowest up."""
    zero = splat(0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inline
def carry_into(count: Any, ones: Vector, twos: Vector, to_fours: Vector) -> Any:
    """The count with these two lowest digits, and with 4 added where `to_fours` is set."""
    _, _, a, b, c, d, e, f = count
    to_b = a & to_fours
    to_c = b & to_b
    to_d = c & to_c
    to_e = d & to_d
    return ones, twos, a ^ to_fours, b ^ to_b, c ^ to_c, d ^ to_d, e ^ to_e, f ^ (e & to_e)


@inline
def _add_two(count: Any, a: Vector, b: Vector) -> Any:
    ones, to_twos = add_three(count[0], a, b)
    return carry_into(count, ones, count[1] ^ to_twos, count[1] & to_twos)


@inline
def _compare(reaches: Vector, digit: Vector, place: int, least: int, most: int) -> Vector:
    if place > most:
        return reaches
    return reaches & digit if least & place else reaches | digit


@inline
def _at_least(count: Any, least: int, most: int) -> Vector:
    """Where a count that cannot pass `most` has reached `least`."""
    reaches = _compare(splat(-1), count[0], 1, least, most)
    reaches = _compare(_compare(reaches, count[1], 2, least, most), count[2], 4, least, most)
    reaches = _compare(_compare(reaches, count[3], 8, least, most), count[4], 16, least, most)
    reaches = _compare(_compare(reaches, count[5], 32, least, most), count[6], 64, least, most)
    return _compare(reaches, count[7], 128, least, most)


@inline
def _broken(spin: Vector, spins: Words, graph: Graph, bonds: Bonds, at: int) -> Vector:
    other = load(spins, item(graph.neighbours, at))
    return spin ^ other ^ load(bonds.negative, item(graph.bonds, at))


@inline
def _score(spins: Words, graph: Graph, bonds: Bonds, visit: int, z: int, gaps: bool) -> Any:
    spin, first, count = load(spins, item(graph.sites, visit)), visit * z, nothing()
    if gaps:
        for k in range(z):
            broken = _broken(spin, spins, graph, bonds, first + k)
            present = load(bonds.present, item(graph.bonds, first + k))
            count = _add_two(count, broken & present, broken | ~present)
        return count
    for k in range(z // 2):
        a = _broken(spin, spins, graph, bonds, first + 2 * k)
        count = _add_two(count, a, _broken(spin, spins, graph, bonds, first + 2 * k + 1))
    if z % 2:
        count = _add_two(count, _broken(spin, spins, graph, bonds, first + z - 1), splat(0))
    return count


@inline
def _draw_tails(generator: Any, coins: Coins, planes: int) -> Any:
    unsettled = splat(-1)
    for plane in range(planes):
        store(coins.state, FIRST_PLANE + LANES * plane, splat(0))
    for digit in range(OWN_DIGITS, DIGITS, 4):
        (a, b, c, d), unsettled, generator = four_bits(generator, unsettled)
        for plane in range(planes):
            at, kept = LANES * (DIGITS * plane + digit), FIRST_PLANE + LANES * plane
            tail = load(coins.state, kept)
            tail ^= a & load(coins.changes, at) ^ b & load(coins.changes, at + LANES)
            tail ^= c & load(coins.changes, at + 2 * LANES)
            store(coins.state, kept, tail ^ d & load(coins.changes, at + 3 * LANES))
        if not nonzero(unsettled):
            break
    return generator


@inline
def _two_digits(later: Vector, fair: Any, changes: Words, at: int) -> Vector:
    return (later & fair[1] ^ load(changes, at + LANES)) & fair[0] ^ load(changes, at)


@inline
def _coin(fair: Any, coins: Coins, plane: int) -> Vector:
    """By Horner's rule, as in `coins.toss`."""
    at, found = LANES * DIGITS * plane, load(coins.state, FIRST_PLANE + LANES * plane)
    found = _two_digits(found, fair[6:], coins.changes, at + 6 * LANES)
    found = _two_digits(found, fair[4:6], coins.changes, at + 4 * LANES)
    found = _two_digits(found, fair[2:4], coins.changes, at + 2 * LANES)
    return _two_digits(found, fair[:2], coins.changes, at)


@inline
def sweep_bits(
    spins: Words,
    graph: Graph,
    bonds: Bonds,
    coins: Coins,
    sweeps: int,
    z: int,
    gaps: bool,
    planes: int,
) -> None:
    """Make so many sweeps in the first vector of each row. The last three must be constants."""
    generator, spent = take_up(coins.state)
    for _ in range(sweeps):
        for visit in range(len(graph.sites)):
            fair, unsettled, generator = eight_bits(generator)
            if nonzero(unsettled & spent):
                generator, spent = _draw_tails(generator, coins, planes), splat(0)
            spent |= unsettled
            score, flips = _score(spins, graph, bonds, visit, z, gaps), _coin(fair, coins, 0)
            for plane in range(1, planes):
                reaches = _at_least(score, plane, 2 * z if gaps else z)
                flips = pick(reaches, _coin(fair, coins, plane), flips)
            site = item(graph.sites, visit)
            store(spins, site, load(spins, site) ^ flips)
    put_down(Tosser(generator, spent), coins.state)


@kernel
def mark_rows(rows: Words, mask: Words, flags: NDArray[np.bool_]) -> None:
    """Set the bits of `mask` in each row that is flagged."""
    for offset in range(0, len(mask), LANES):
        for row in range(len(flags)):
            at = row * len(mask) + offset
            store(rows, at, load(rows, at) | load(mask, offset) & -np.int64(flags[row]))
