"""Quenched disorder: the random bonds, vacancies and fields of one realization."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.lattice import BondList

KINDS = ("none", "bimodal", "gaussian", "site-dilution", "bond-dilution", "random-field")
#: The kinds that take a probability p.
WITH_CHANCE = ("bimodal", "site-dilution", "bond-dilution")


class Realization(NamedTuple):
    """What multiplies the couplings and the field of the clean lattice."""

    bonds: NDArray[np.float64]  # for each bond of `Lattice.bond_list`; 0 where it is missing
    occupied: NDArray[np.bool_]  # for each site
    fields: NDArray[np.float64] | None  # [site, component], if the field is random


def draw(
    kind: str, p: float, sites: int, bonds: BondList, components: int, rng: np.random.Generator
) -> Realization:
    """One realization. `p` is the chance of a positive bond, or that a site or bond is present."""
    count, occupied = len(bonds.i), np.ones(sites, np.bool_)
    if kind == "none":
        return Realization(np.ones(count), occupied, None)
    if kind == "random-field":
        return Realization(np.ones(count), occupied, rng.standard_normal((sites, components)))
    if kind == "gaussian":
        return Realization(rng.standard_normal(count), occupied, None)
    if kind == "site-dilution":
        occupied = rng.random(sites) < p
        present = occupied[bonds.i] & occupied[bonds.j]
        return Realization(present.astype(np.float64), occupied, None)
    chosen = (rng.random(count) < p).astype(np.float64)
    return Realization(2 * chosen - 1 if kind == "bimodal" else chosen, occupied, None)
