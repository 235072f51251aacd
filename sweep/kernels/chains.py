"""The loops that advance a magnet's chain: update, then measure, once for each sample."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.jit import kernel
from sweep.kernels import coins as coin_state
from sweep.kernels.clusters import swendsen_wang, wolff
from sweep.kernels.layout import Layout
from sweep.kernels.local import local_sweep
from sweep.kernels.measure import (
    STAGGERED,
    UNIFORM,
    bond_sum,
    ising_sum,
    power,
    structure_factor,
)
from sweep.kernels.packed import Coins, Rule, pack, sweeps, unpack
from sweep.kernels.simd import Words, item
from sweep.kernels.sites import Shape, Sites, Spins


@functools.cache
def packed_chain(rule: Rule, with_clusters: bool, with_structure: bool) -> Callable[..., int]:
    """The Ising loop on packed bits, with Wolff clusters between its sweeps if asked.

    It fills E, M and, unless they are empty, the staggered M and the structure factor. It returns
    the number of spins that clusters flipped.
    """
    z, saturation, field, planes = rule

    @kernel
    def run(
        spins: Spins, bits: Words, layout: Layout, coins: Coins, extra: Any, counts: Any, out: Any
    ) -> int:
        bonds, every, clusters, local_sweeps = counts
        energy, magnetization, staggered, structure = out
        rule, shape, size = Rule(z, saturation, field, planes), Shape(z, 1), len(layout.position)
        supply = coin_state.take_up(coins.state), item(coins.state, coin_state.CURSOR)
        flipped = broken = even = odd = 0
        pack(spins[:size], layout, bits)
        for sample in range(len(energy)):
            for _ in range(every if with_clusters else 1):
                if with_clusters:
                    flipped += wolff(spins, extra[1], extra[2], extra[0], shape, clusters)
                    pack(spins[:size], layout, bits)
                count = local_sweeps if with_clusters else every
                supply, broken, even, odd = sweeps(bits, layout, coins, supply, rule, count)
                if with_clusters or with_structure:
                    unpack(bits, layout, spins[:size])
            energy[sample], magnetization[sample] = 2 * broken - bonds, 2 * (even + odd) - size
            if len(staggered):
                staggered[sample] = 2 * (even - odd) - size % 2
            if with_structure:
                structure[sample] = structure_factor(spins, extra[0], shape)
        unpack(bits, layout, spins[:size])
        coin_state.put_down(supply[0], coins.state)
        coins.state[coin_state.CURSOR] = supply[1]
        return flipped

    return run


@functools.cache
def site_chain(shape: Shape, update: str) -> Callable[..., int]:
    """The loop of any magnet and update, site by site.

    It fills the rows: bond sum, M, staggered M, accepted fraction, structure factor. It returns
    the number of spins that Wolff clusters moved.
    """
    z, components = shape
    single, multiple = update == "wolff", update == "swendsen-wang"
    in_order = update != "random-site"

    @kernel
    def run(
        spins: Spins,
        random: Words,
        coins: Words,
        sites: Sites,
        every: int,
        clusters: int,
        out: NDArray[np.float64],
    ) -> int:
        shape, moved = Shape(z, components), 0
        attempts = every * (len(sites.kinds) - (0.0 if in_order else 0.5))
        bonds = bond_sum(spins, sites, shape)
        for sample in range(out.shape[1]):
            accepted = 0
            for _ in range(every):
                if single:
                    moved += wolff(spins, random, coins, sites, shape, clusters)
                if multiple:
                    swendsen_wang(spins, random, coins, sites, shape)
                else:
                    outcome = local_sweep(spins, random, coins, sites, shape, in_order)
                    accepted, bonds = accepted + outcome[0], bonds - outcome[1]
            if single or multiple or components > 1:  # only local changes of colour keep count
                bonds = bond_sum(spins, sites, shape)
            out[0, sample], out[3, sample] = bonds, accepted / attempts
            if components == 1:
                out[1, sample] = ising_sum(spins, sites, UNIFORM)
                out[2, sample] = ising_sum(spins, sites, STAGGERED)
            else:
                out[1, sample] = np.sqrt(power(spins, sites, shape, UNIFORM))
            if len(sites.waves) > STAGGERED + 1:
                out[4, sample] = structure_factor(spins, sites, shape)
        return moved

    return run
