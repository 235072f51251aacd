"""One realization of any magnet, as the tables of the kernels in `kernels.magnets.loop`.

Those kernels know nothing of disorder. They get only the occupied sites, each with a row of its
own. A field is a set of bonds to *fixed spins*, one along each component or of each colour, which
lie just past the last site and so are never visited.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.magnets.spins import Neighbours
from sweep.lattices.lattice import BondList, Lattice
from sweep.lattices.parameters import lattice_of
from sweep.models.magnets import disorder, neighbour_tables
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameters


class Sites(NamedTuple):
    """Which spins a kernel gets."""

    occupied: Any  # an index into the lattice's sites
    fixed: NDArray[Any]  # the numbers of the fixed spins

    def gather(self, spins: NDArray[Any], components: int) -> NDArray[Any]:
        numbers = spins.reshape(-1, components)[self.occupied].ravel()
        return np.concatenate([numbers, self.fixed]) if len(self.fixed) else numbers

    def scatter(self, numbers: NDArray[Any], spins: NDArray[Any], components: int) -> None:
        moving = numbers[: len(numbers) - len(self.fixed)]
        spins.reshape(-1, components)[self.occupied] = moving.reshape(-1, components)


ALL_SITES = Sites(slice(None), np.empty(0))


class Tables(NamedTuple):
    sites: Sites
    neighbours: Neighbours
    bonds: Neighbours  # with half of a bond's J at each of its ends
    order: NDArray[np.int32]


def bonds_by_site(lattice: Lattice, bonds: BondList) -> tuple[NDArray[np.uint32], ...]:
    """The neighbours [site, direction], and the numbers of the bonds to them.

    A missing neighbour is the site after the last, and so is its bond.
    """
    count, shape = len(bonds.i), (lattice.sites, lattice.coordination)
    here, there = np.r_[bonds.i, bonds.j], np.r_[bonds.j, bonds.i]
    by_site = np.argsort(here, kind="stable")
    real = np.arange(lattice.coordination) < np.bincount(here, minlength=lattice.sites)[:, None]
    others, numbers = np.full(shape, lattice.sites, np.uint32), np.full(shape, count, np.uint32)
    others[real], numbers[real] = there[by_site], by_site % count
    return others, numbers


def tables(spin: Spin, p: Parameters) -> Tables:
    """Those of the realization `p.realization`."""
    lattice = lattice_of(p)
    bonds = lattice.bond_list
    one = disorder.quenched(spin, p, p.realization, bonds)
    occupied = np.flatnonzero(one.occupied)
    number, here = np.cumsum(np.r_[one.occupied, False]) - 1, np.arange(len(occupied))[:, None]
    others, which = (rows[occupied] for rows in bonds_by_site(lattice, bonds))
    couplings = np.r_[one.couplings, 0.0][which]
    strides = np.where(couplings != 0, number[others] - here, 0)

    kinds = one.fields.shape[1] if p.disorder == "random-field" else int(bool(p.field))
    fields = one.fields[occupied, :kinds] if kinds else np.empty((len(occupied), 0))
    fixed = np.arange(kinds) if spin.colours else np.eye(spin.components)[:kinds].ravel()
    strides = np.c_[strides, len(occupied) + np.arange(kinds) - here]

    length, order = strides.shape[1], neighbour_tables.sweep_order(lattice)
    rows = (length * here.ravel()).astype(np.int32)
    return Tables(
        Sites(occupied, fixed),
        neighbour_tables.table(rows, strides, np.c_[couplings, fields], length),
        neighbour_tables.table(rows, strides, np.c_[couplings / 2, fields], length),
        number[order[one.occupied[order]]].astype(np.int32),
    )
