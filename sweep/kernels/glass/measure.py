"""One sample of walkers that are one to a bit: each replica's observables, and their overlaps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import inline, subroutine
from sweep.kernels.glass.equal_bonds import Bonds
from sweep.kernels.glass.sums import Counter, Reals, Terms, Waves, add_terms, copy, sum_waves
from sweep.kernels.glass.swaps import ALL_DOWN
from sweep.kernels.lanes import Lanes, fetch, fma, magnitude, put
from sweep.kernels.simd import LANES, Words, item, load, store


class Probes(NamedTuple):
    """What to measure. A set of waves that is not wanted is empty."""

    sites: int
    ends: Terms  # of each bond
    links: Reals  # the number of bonds that each walker has
    per_link: float  # 1 over the number of the lattice's bonds
    uniform: Waves
    order: Waves
    structure: Waves
    overlap_structure: Waves
    structure_scale: float  # from the squares of the waves to a structure factor
    bins: NDArray[np.uint32]  # of the overlap, by N (1 + q)
    first_bin: NDArray[np.uint32]  # of the rung of each walker that is in use
    differing: Words  # scratch: rows in which two replicas' spins are compared
    last: Reals  # scratch for `sum_waves`
    power: Reals


class Singles(NamedTuple):
    """The sums of a replica's observables, as [replica, ...]."""

    e: Reals
    e2: Reals
    m: Reals
    abs_m: Reals
    m2: Reals
    m4: Reals
    staggered_abs_m: Reals
    staggered_m2: Reals
    staggered_m4: Reals
    S: Reals


class Pairs(NamedTuple):
    """The sums of what is measured between two replicas, averaged over the pairs."""

    q: Reals
    q2: Reals
    q4: Reals
    link_overlap: Reals
    q_S: Reals


@inline
def _add(sums: Reals, k: int, weight: Lanes, value: Lanes) -> None:
    put(sums, k, fma(weight, value, fetch(sums, k)))


@subroutine
def measure_one(
    rows: Words, energy: Reals, probes: Probes, counter: Counter, sums: Singles, replica: int
) -> None:
    """Add a sample of one replica, whose H is known."""
    last, power, per_site = probes.last, probes.power, 1 / probes.sites
    first = replica * len(last)
    sum_waves(rows, probes.uniform, counter, last, power)
    for k in range(len(last)):
        e, m = fetch(energy, k) * per_site, fetch(last, k) * per_site
        _add(sums.e, first + k, 1.0, e)
        _add(sums.e2, first + k, e, e)
        _add(sums.m, first + k, 1.0, m)
        _add(sums.abs_m, first + k, 1.0, magnitude(m))
        _add(sums.m2, first + k, m, m)
        _add(sums.m4, first + k, m * m, m * m)
    if len(probes.order.base):
        sum_waves(rows, probes.order, counter, last, power)
        for k in range(len(last)):
            for lane in range(LANES):
                last[k, lane] = np.sqrt(power[k, lane])
            m2 = fetch(power, k) * per_site * per_site
            _add(sums.staggered_abs_m, first + k, per_site, fetch(last, k))
            _add(sums.staggered_m2, first + k, 1.0, m2)
            _add(sums.staggered_m4, first + k, m2, m2)
    if len(probes.structure.base):
        sum_waves(rows, probes.structure, counter, last, power)
        for k in range(len(last)):
            _add(sums.S, first + k, probes.structure_scale, fetch(power, k))


@subroutine
def measure_pair(
    rows: Words,
    others: Words,
    bonds: Bonds,
    probes: Probes,
    counter: Counter,
    sums: Pairs,
    histogram: NDArray[np.int64],
    weight: float,
) -> None:
    """Add the overlaps of two replicas, with the pair's `weight`."""
    differing, last, power, sites = probes.differing, probes.last, probes.power, probes.sites
    for at in range(0, len(rows) // (sites + ALL_DOWN + 1) * sites, LANES):
        store(differing, at, load(rows, at) ^ load(others, at))
    sum_waves(differing, probes.uniform, counter, last, power)
    for k in range(len(last)):
        q = fetch(last, k) * (1 / sites)
        _add(sums.q, k, weight, q)
        _add(sums.q2, k, weight, q * q)
        _add(sums.q4, k, weight, (q * q) * (q * q))
    for walker in range(len(probes.first_bin)):
        found = item(probes.bins, np.int64(last.flat[np.uint64(walker)]) + sites)
        histogram[np.uint64(item(probes.first_bin, walker) + found)] += 1
    copy(probes.links, last)
    add_terms(differing, probes.ends, Bonds(rows[:0], bonds.present), counter, -2.0, last)
    for k in range(len(last)):
        _add(sums.link_overlap, k, weight * probes.per_link, fetch(last, k))
    if len(probes.overlap_structure.base):
        sum_waves(differing, probes.overlap_structure, counter, last, power)
        for k in range(len(last)):
            _add(sums.q_S, k, weight * probes.structure_scale, fetch(power, k))
