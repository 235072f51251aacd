"""Ising's updates site by site on the classic lattices, where one coupling makes them quick.

Spins are bytes, with 1 for up. Flip probabilities come from a table, and the energy is a count.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, kernel
from sweep.kernels.coins import fair_words
from sweep.kernels.lanes import put, select
from sweep.kernels.magnets.clusters import Growth, swendsen_wang
from sweep.kernels.magnets.measure import WAVE_SCALE
from sweep.kernels.magnets.metropolis import BATCH, attempts_at_random
from sweep.kernels.magnets.spins import Neighbours, Spins, coordination
from sweep.kernels.simd import Words, high_product, item

#: A site's case is its spin plus twice the sum of its up to six neighbours, so it is below this.
CASES = 16


class Flips(NamedTuple):
    """What attempts at random sites need. The tables are [row of `Neighbours`, case]."""

    odds: NDArray[np.int64]  # of a flip, in units of 2⁻⁶³
    broken: NDArray[np.int64]  # the net number of bonds that it breaks
    words: Words  # scratch: the random words of a batch


class Samples(NamedTuple):
    """The arrays that take the samples. The last three are empty unless they are wanted."""

    broken: NDArray[np.int32]  # bonds between unlike spins
    magnetization: NDArray[np.int32]
    staggered: NDArray[np.int32]
    structure: NDArray[np.float64]
    accepted: NDArray[np.int64]


@inline
def _unlike(spins: Spins, table: Neighbours, site: int) -> int:
    row, count = item(table.rows, site), 0
    for k in range(coordination(table)):
        count += item(spins, site) ^ item(spins, site + item(table.strides, row + k))
    return count


@inline
def _broken_bonds(spins: Spins, table: Neighbours) -> int:
    twice = 0
    for site in range(len(spins)):
        twice += _unlike(spins, table, site)
    return twice // 2


@inline
def _wave_sum(spins: Spins, weights: NDArray[Any]) -> int:
    total = 0
    for site in range(len(weights)):
        total += weights[site] * (2 * item(spins, site) - 1)
    return total


@inline
def structure_factor(spins: Spins, waves: NDArray[np.int32]) -> float:
    """|Σ s exp(i k·r)|² / N, averaged over the k whose cosines and sines are the `waves`."""
    total = 0.0
    for wave in range(len(waves)):
        total += float(_wave_sum(spins, waves[wave])) ** 2
    return float(2 * total / len(waves) / waves.shape[1] / WAVE_SCALE**2)


@inline
def _sweep_at_random(spins: Spins, table: Neighbours, growth: Growth, flips: Flips) -> Any:
    """Returns how many flips were made, and how many bonds they broke in all."""
    attempts, accepted, broken = attempts_at_random(growth.random, len(spins)), 0, 0
    for first in range(0, attempts, BATCH):
        count = min(attempts - first, BATCH)
        fair_words(growth.coins, flips.words, 2 * count)
        for k in range(0, 2 * count, 2):
            luck, site = item(flips.words, k), high_product(item(flips.words, k + 1), len(spins))
            spin, row = item(spins, site), item(table.rows, site)
            case = CASES * row + spin
            for direction in range(coordination(table)):
                case += 2 * item(spins, site + item(table.strides, row + direction))
            lucky = np.int64(np.uint64(luck) >> np.uint64(1)) < item(flips.odds, case)
            put(spins, site, spin ^ lucky)
            accepted += int(lucky)
            broken += np.int64(select(lucky, item(flips.broken, case), 0)).item()
    return accepted, broken


@functools.cache
def sitewise_loop(z: int, with_clusters: bool) -> Callable[..., None]:
    """The compiled loop of Swendsen-Wang's update, or else of attempts at random sites."""

    @kernel
    def run(
        spins: Spins,
        table: Neighbours,
        growth: Growth,
        flips: Flips,
        signs: NDArray[np.int8],
        waves: NDArray[np.int32],
        every: int,
        out: Samples,
    ) -> None:
        _ = z  # each length of an unrolled row needs a kernel of its own
        broken = _broken_bonds(spins, table)
        for sample in range(len(out.broken)):
            accepted = 0
            for _ in range(every):
                if with_clusters:
                    swendsen_wang(spins, table, growth, True)
                else:
                    made, newly_broken = _sweep_at_random(spins, table, growth, flips)
                    accepted, broken = accepted + made, broken + newly_broken
            if with_clusters:
                broken = _broken_bonds(spins, table)
            else:
                out.accepted[sample] = accepted
            up = 0
            for site in range(len(spins)):
                up += item(spins, site)
            out.broken[sample], out.magnetization[sample] = broken, 2 * up - len(spins)
            if len(out.staggered):
                out.staggered[sample] = _wave_sum(spins, signs)
            if len(out.structure):
                out.structure[sample] = structure_factor(spins, waves)

    return run
