"""What reweighting needs to know of a magnet, and no run can tell."""

import math

from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.magnets.spin import Spin
from sweep.models.magnets.theory import theory
from sweep.models.protocol import Parameters


def log_states(spin: Spin, p: Parameters) -> float:
    """ln Z per site at β = 0. A unit vector counts the area of its sphere: 2, 2π or 4π."""
    half = spin.components / 2
    return math.log(p.q if spin.colours else 2 * math.pi**half / math.gamma(half))


def largest_jump(spin: Spin, p: Parameters) -> float | None:
    """A bound on the jump of H at a first-order transition; None where nothing is known."""
    if "first_order" not in theory(spin, p).kinds:
        return 0.0
    if spin.colours and p.q > 2:
        lattice = lattice_of(p)
        return float(abs(couplings_of(p)).max() * lattice.bonds + abs(p.field) * lattice.sites)
    return None
