"""From a magnet's parameters to the constant arguments of `kernels.magnets.loop`."""

import functools
import math
from decimal import Decimal
from typing import Any

import numpy as np

from sweep.kernels.magnets.clusters import COINS_PER_SITE
from sweep.kernels.magnets.measure import Probes
from sweep.kernels.magnets.metropolis import Heat
from sweep.kernels.magnets.potts_moves import LUCK_BITS
from sweep.kernels.magnets.spins import Magnet
from sweep.kernels.simd import Words
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.magnets import disordered_tables, neighbour_tables, ordering
from sweep.models.magnets.disorder import REALIZATIONS_KEPT, is_disordered
from sweep.models.magnets.disordered_tables import ALL_SITES, Sites
from sweep.models.magnets.odds import Couplings
from sweep.models.magnets.spin import Spin
from sweep.models.magnets.updates import IN_ORDER
from sweep.models.protocol import Parameters

# Turns of this size over √(β × the strongest local field) are accepted about half the time at low
# temperature. Those of the largest size forget all at β = 0.
_STEP, _LARGEST_STEP = 1.7, 2.0
_NOT_ZERO = 1e-9  # keeps that quotient finite


def for_chains(spin: Spin, p: Parameters) -> tuple[Magnet, Probes, Sites]:
    """What the chains of a bundle share. Give a `p` without β, so that all β share one copy."""
    return (_disordered_tables if is_disordered(p) else _clean_tables)(spin, p)


@functools.lru_cache(maxsize=2)
def _clean_tables(spin: Spin, p: Parameters) -> tuple[Magnet, Probes, Sites]:
    lattice, couplings = lattice_of(p), couplings_of(p)
    magnet = Magnet(
        neighbour_tables.neighbours(lattice, couplings),
        neighbour_tables.sweep_order(lattice),
        field=float(p.field),
        anisotropy=float(p.anisotropy) if spin.continuous else 0.0,
        q=p.q if spin.colours else 1,
        barker=getattr(p, "acceptance", None) == "barker",
        counted=_is_counted(spin, p),
    )
    bonds = neighbour_tables.bonds(
        lattice, np.ones_like(couplings) if spin.counts_bonds(p) else couplings
    )
    axes: Any = lattice.displacements.T if getattr(p, "helicity", False) else []
    currents = [
        neighbour_tables.bonds(lattice, couplings * along, directed=True).couplings
        for along in axes
    ]
    probes = Probes(
        bonds,
        ordering.order_waves(p),
        ordering.structure_waves(p),
        stiffness=neighbour_tables.bonds(lattice, couplings * lattice.cell.lengths**2).couplings,
        currents=np.reshape(currents, (len(currents), len(bonds.couplings))),
    )
    return magnet, probes, ALL_SITES


@functools.lru_cache(maxsize=REALIZATIONS_KEPT)
def _disordered_tables(spin: Spin, p: Parameters) -> tuple[Magnet, Probes, Sites]:
    (magnet, probes, _), own = _clean_tables(spin, p), disordered_tables.tables(spin, p)
    order, structure = (
        np.ascontiguousarray(waves[:, own.sites.occupied])
        for waves in (probes.order, probes.structure)
    )
    return (
        magnet._replace(neighbours=own.neighbours, order=own.order, field=0.0),
        probes._replace(bonds=own.bonds, order=order, structure=structure),
        own.sites,
    )


def _is_counted(spin: Spin, p: Parameters) -> bool:
    """Whether a move's cost is a count of bonds, as in `kernels.magnets.potts_moves`."""
    return spin.colours and spin.counts_bonds(p) and bool(p.coupling > 0)


@functools.lru_cache(maxsize=4096)
def at_temperature(spin: Spin, p: Parameters) -> tuple[Heat, Words]:
    """A chain's `Heat`, and the digits of its cluster bonds if coins decide those."""
    lattice, couplings = lattice_of(p), couplings_of(p)
    strength = max(math.fsum(abs(couplings[kind]) for kind, _ in e) for e in lattice.cell.ends)
    beta, z, no_table = float(p.beta), lattice.coordination, np.empty(0, np.uint64)
    if spin.continuous:
        strongest = strength + abs(p.field) + 2 * abs(p.anisotropy)
        step = min(_LARGEST_STEP, _STEP / math.sqrt(beta * strongest + _NOT_ZERO))
        return Heat(beta, step, 1.0, no_table), no_table
    worth = 0.5 if spin.colours else 1.0  # a Potts bond is worth half of an Ising bond
    typical = Couplings(beta, worth * strength / z, worth * p.field)
    proposed = typical.proposed(lattice) if p.update in IN_ORDER else Decimal(1)
    if not _is_counted(spin, p):
        return Heat(beta, 0.0, 1 / float(proposed), no_table), no_table
    bond = Couplings(beta, worth * p.coupling)
    odds = bond.flip_odds(z, proposed)[:, 0].astype(np.uint64) >> (63 - LUCK_BITS)
    return Heat(beta, 0.0, 0.0, odds), bond.bond_changes() if z <= COINS_PER_SITE else no_table
