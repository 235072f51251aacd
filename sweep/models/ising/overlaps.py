"""What is measured between two replicas of a disordered Ising model, and derived from that."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.magnets.measure import WAVE_SCALE
from sweep.lattices.order import length_unit
from sweep.lattices.parameters import lattice_of
from sweep.models.magnets.disorder import REALIZATIONS_KEPT, is_disordered, quenched
from sweep.models.magnets.ordering import structure_waves
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Named, Parameters, Result, mean_of


def pair_series(p: Parameters) -> list[str]:
    """The overlap q = Σ s s' / N, its powers, that of the bonds, and its structure factor."""
    if not is_disordered(p):
        return []
    return ["q", "q2", "q4", "link_overlap", *(["q_S"] if p.correlation_length else [])]


def measure_pair(spin: Spin, state: Any, other: Any, p: Parameters) -> list[float]:
    """The `pair_series` of two chains. The compiled loop of `glass` measures its own."""
    occupied, bonds, waves = _tables(spin, p._replace(beta=None))
    alike = (state[0] * other[0]).ravel() * occupied
    q = int(alike.sum()) / len(alike)
    found = [q, q * q, (q * q) ** 2, int(alike[bonds[0]] @ alike[bonds[1]]) / lattice_of(p).bonds]
    if p.correlation_length:
        power = math.fsum((waves @ alike / WAVE_SCALE) ** 2)
        found.append(power / len(alike) / len(lattice_of(p).smallest_waves.q))
    return found


def results(p: Parameters) -> dict[str, Result]:
    """The results of the overlap. In a field ⟨q⟩ is not 0, and q² then gives no length."""
    if not is_disordered(p):
        return {}
    found = {
        "q2": mean_of("q2", "overlap ⟨q²⟩", "1"),
        "link_overlap": mean_of("link_overlap", "link overlap", "1"),
        "q_binder": Result(_binder, "Binder cumulant of the overlap", "1", of_averages=True),
    }
    if p.correlation_length and not p.field:
        found["q_xi"] = Result(
            _xi, "correlation length ξ of the overlap", length_unit(p), of_averages=True
        )
    return found


@functools.lru_cache(maxsize=REALIZATIONS_KEPT)
def _tables(spin: Spin, p: Parameters) -> tuple[NDArray[np.int64], ...]:
    """A realization's occupied sites, the two ends of the bonds that it has, and the waves."""
    bonds = lattice_of(p).bond_list
    one = quenched(spin, p, p.realization, bonds)
    tables = (
        one.occupied,
        np.array([bonds.i, bonds.j])[:, one.present],
        structure_waves(p, uniform=True),
    )
    return tuple(table.astype(np.int64) for table in tables)


def _binder(mean: Named, _: Parameters) -> Any:
    return (3 - mean.q4 / mean.q2**2) / 2


def _xi(mean: Named, p: Parameters) -> Any:
    lattice = lattice_of(p)
    return np.sqrt(lattice.sites * mean.q2 / mean.q_S - 1) / lattice.smallest_waves.wave_number
