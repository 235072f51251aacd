"""The loop that advances an Ising chain on packed bits: update, then measure, for each sample."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import kernel
from sweep.kernels.coins import put_down, take_up
from sweep.kernels.ising.layout import Layout
from sweep.kernels.ising.packed import Coins, Counts, Rule, sweeps
from sweep.kernels.ising.packing import pack, unpack
from sweep.kernels.ising.sitewise_loop import structure_factor
from sweep.kernels.magnets.clusters import Growth, wolff
from sweep.kernels.magnets.spins import Neighbours
from sweep.kernels.simd import Words


class Sitewise(NamedTuple):
    """What the steps on unpacked spins need: Wolff clusters, and the structure factor."""

    neighbours: Neighbours
    growth: Growth
    waves: NDArray[np.int32]
    clusters: int  # in each sweep
    local_sweeps: int  # that follow them


class Measured(NamedTuple):
    """The arrays that take the samples. The last two are empty unless they are wanted."""

    energy: NDArray[np.int32]
    magnetization: NDArray[np.int32]
    staggered: NDArray[np.int32]
    structure: NDArray[np.float64]


@functools.cache
def packed_loop(rule: Rule, with_clusters: bool, with_structure: bool) -> Callable[..., int]:
    """The compiled loop. It returns the number of spins that Wolff clusters flipped.

    Its spins are bytes in lattice order: 1 for up, and `down`. The steps in `Sitewise` need 0.
    """
    z, saturation, field, planes, open_edges = rule

    @kernel
    def run(
        spins: NDArray[np.uint8],
        down: int,
        bits: Words,
        layout: Layout,
        coins: Coins,
        sitewise: Sitewise,
        every: int,
        out: Measured,
    ) -> int:
        rule, size = Rule(z, saturation, field, planes, open_edges), layout.sites
        tosser, by_colour = take_up(coins.state), len(out.staggered) > 0
        flipped, counts = 0, Counts(0, 0, 0)
        pack(spins, layout, bits)
        for sample in range(len(out.energy)):
            for _ in range(every if with_clusters else 1):
                count = every
                if with_clusters:
                    table, count = sitewise.neighbours, sitewise.local_sweeps
                    flipped += wolff(spins, table, sitewise.growth, True, sitewise.clusters)
                    pack(spins, layout, bits)
                tosser, counts = sweeps(bits, layout, coins, tosser, rule, count, by_colour)
                if with_clusters or with_structure:
                    unpack(bits, layout, spins, down)
            out.energy[sample] = 2 * counts.broken_bonds - layout.bonds
            out.magnetization[sample] = 2 * counts.up - size
            if by_colour:
                out.staggered[sample] = 2 * (counts.up - 2 * counts.odd_up) - size % 2
            if with_structure:
                out.structure[sample] = structure_factor(spins, sitewise.waves)
        unpack(bits, layout, spins, down)
        put_down(tosser, coins.state)
        return flipped

    return run
