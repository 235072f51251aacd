"""What is measured between two replicas of a disordered Ising model, and derived from that."""

from typing import Any

import numpy as np

from sweep.lattices.parameters import lattice_of
from sweep.models.magnet_disorder import is_disordered
from sweep.models.protocol import Named, Parameters, Result, mean_of


def pair_series(p: Parameters) -> list[str]:
    """The overlap q = Σ s s' / N, its powers, that of the bonds, and its structure factor."""
    if not is_disordered(p):
        return []
    return ["q", "q2", "q4", "link_overlap", *(["q_S"] if p.correlation_length else [])]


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
            _xi, "correlation length ξ of the overlap", "bonds", of_averages=True
        )
    return found


def _binder(mean: Named, _: Parameters) -> Any:
    return (3 - mean.q4 / mean.q2**2) / 2


def _xi(mean: Named, p: Parameters) -> Any:
    lattice = lattice_of(p)
    return np.sqrt(lattice.sites * mean.q2 / mean.q_S - 1) / lattice.smallest_waves.wave_number
