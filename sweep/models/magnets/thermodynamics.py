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
    """A bound on the jump of H at a first-order transition; None leaves it to the runs."""
    couplings, lattice = couplings_of(p), lattice_of(p)
    if "first_order" not in theory(spin, p).kinds:
        return 0.0
    if lattice.dimension == 2 and len(set(couplings)) == 1 and not spin.colours:
        return None  # such as the triangular antiferromagnet, where no latent heat is expected
    # ⟨H⟩ cannot fall further than this below its value at β = 0.
    pinning = abs(p.field) + abs(getattr(p, "anisotropy", 0))
    return float(abs(couplings).max() * lattice.bonds + pinning * lattice.sites)
