"""The loop that advances a magnet site by site: update, then measure, once for each sample."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sweep.jit import kernel
from sweep.kernels.clusters import swendsen_wang, wolff
from sweep.kernels.local import local_sweep
from sweep.kernels.measure import (
    STAGGERED,
    UNIFORM,
    bond_sum,
    ising_sum,
    power,
    structure_factor,
)
from sweep.kernels.simd import Words
from sweep.kernels.sites import Shape, Sites, Spins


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
