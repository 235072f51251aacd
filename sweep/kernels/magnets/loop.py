"""The loop that advances a bundle of a magnet's chains: update, then measure, for each sample."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, kernel
from sweep.kernels.lanes import fetch, put, zeros_like
from sweep.kernels.magnets.clusters import Growth, swendsen_wang, wolff
from sweep.kernels.magnets.measure import Probes, Sums, measure
from sweep.kernels.magnets.metropolis import Heat, overrelax, sweep_at_random, sweep_in_order
from sweep.kernels.magnets.spins import Magnet, Spins
from sweep.kernels.simd import Words

#: Sweeps of reflections after each Metropolis sweep of the update "overrelaxed".
REFLECTIONS = 4


class Together(NamedTuple):
    """The chains side by side. Arrays have a last axis for the lanes, unless a chain is alone."""

    spins: Spins
    random: Any  # one record, with the four words of a generator
    heat: Any  # one record, with the numbers of `Heat`
    odds: NDArray[np.uint64]
    tally: NDArray[np.int64]  # scratch for measuring


class Apart(NamedTuple):
    """The chains one after another, for the updates that visit each chain's sites in its own order.

    A chain that is alone has the same spins and generator here as in `Together`.
    """

    spins: Spins  # [chain, site]
    random: Words  # [chain, word]
    coins: Words  # [chain, word]
    bond_changes: Words  # [chain, digit]; no digits unless clusters take their bonds from coins
    beta: NDArray[np.float64]
    clusters: NDArray[np.int64]  # in each of a chain's Wolff sweeps
    members: NDArray[np.int32]  # scratch, as in `Growth`
    taken: NDArray[np.uint8]
    words: Words  # scratch for a batch of attempts at random sites


class Views(NamedTuple):
    """The same numbers in `Together`, as [number, lane], and in `Apart`, as [chain, number]."""

    together: NDArray[Any]
    apart: NDArray[Any]


@inline
def _separate(views: Views) -> None:
    for k in range(len(views.together)):
        for chain in range(len(views.apart)):
            views.apart[chain, k] = views.together[k, chain]


@inline
def _join(views: Views) -> None:
    for k in range(len(views.together)):
        for chain in range(len(views.apart)):
            views.together[k, chain] = views.apart[chain, k]


@inline
def _growth(apart: Apart, q: int, chain: int) -> Growth:
    random, coins, changes = apart.random[chain], apart.coins[chain], apart.bond_changes[chain]
    return Growth(random, coins, changes, apart.beta[chain], q, apart.members, apart.taken)


@functools.cache
def magnet_loop(
    spin: str, in_lanes: bool, update: str, unrolled: tuple[int, int]
) -> Callable[..., int]:
    """The compiled loop. It returns the number of spins that Wolff clusters moved.

    Only updates with a sweep in fixed order can run `in_lanes`. `unrolled` holds the lengths of the
    fields of that name in the tables of neighbours and of bonds.
    """
    at_random, reflects = update == "random-site", update == "overrelaxed"
    one_cluster, all_clusters = update == "wolff", update == "swendsen-wang"

    @kernel
    def run(
        magnet: Magnet,
        probes: Probes,
        together: Together,
        apart: Apart,
        spin_views: Views,
        random_views: Views,
        every: int,
        out: Sums,
    ) -> int:
        _ = spin, unrolled  # the arguments' types differ with these, and so must the kernel
        spins, random, table = together.spins, together.random, magnet.neighbours
        beta, step, rarity = fetch(together.heat, 0)
        heat, moved = Heat(beta, step, rarity, together.odds), 0
        if in_lanes:
            _join(spin_views)
            _join(random_views)
        for sample in range(len(out.binding)):
            accepted = zeros_like(heat.beta)
            for _ in range(every):
                if one_cluster:
                    if in_lanes:
                        _separate(spin_views)
                        _separate(random_views)
                    for chain in range(len(apart.spins)):
                        growth, count = _growth(apart, magnet.q, chain), apart.clusters[chain]
                        by_coins = len(growth.bond_changes) > 0
                        moved += wolff(apart.spins[chain], table, growth, by_coins, count)
                    if in_lanes:
                        _join(spin_views)
                        _join(random_views)
                if all_clusters:
                    growth = _growth(apart, magnet.q, 0)
                    swendsen_wang(spins, table, growth, len(growth.bond_changes) > 0)
                elif at_random:
                    words, coins = apart.words, apart.coins[0]
                    accepted += sweep_at_random(spins, apart.random[0], coins, words, magnet, heat)
                else:
                    accepted += sweep_in_order(spins, random, magnet, heat)
                if reflects:
                    for _ in range(REFLECTIONS):
                        overrelax(spins, random, magnet, heat)
            put(out.accepted, sample, accepted)
            measure(spins, magnet, probes, together.tally, out, sample)
        if in_lanes:
            _separate(spin_views)
            _separate(random_views)
        return moved

    return run
