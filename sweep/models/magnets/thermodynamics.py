"""What reweighting needs to know of a magnet, and no run can tell."""

import math

from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameters

_MOST_CONTINUOUS_COLOURS = 4  # in two dimensions (Baxter, 1973)


def log_states(spin: Spin, p: Parameters) -> float:
    """ln Z per site at β = 0. A unit vector counts the area of its sphere: 2, 2π or 4π."""
    half = spin.components / 2
    return math.log(p.q if spin.colours else 2 * math.pi**half / math.gamma(half))


def largest_jump(spin: Spin, p: Parameters) -> float | None:
    """A bound on the jump of H at a first-order transition; None where nothing is known."""
    lattice, couplings = lattice_of(p), couplings_of(p)
    if lattice.dimension == 1:
        return 0.0
    if spin.colours and p.q > 2:
        plain = lattice.cell.couplings == ("coupling",) and p.coupling > 0
        if plain and lattice.dimension == 2 and p.q <= _MOST_CONTINUOUS_COLOURS:
            return 0.0
        return float(abs(couplings).max() * lattice.bonds + abs(p.field) * lattice.sites)
    competing = p.field or getattr(p, "anisotropy", 0) or lattice.frustrated(couplings)
    return None if competing else 0.0
