"""What theorems and universality say about a magnet's transition."""

import dataclasses

import numpy as np

from sweep.lattices.dimension import connected_dimension
from sweep.lattices.parameters import couplings_of, is_frustrated, lattice_of
from sweep.lattices.symmetries import symmetries
from sweep.models.magnets import disorder
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameters
from sweep.models.theory import Theory

# The exponent ω of the leading correction to scaling, in each universality class.
_LOGARITHMS = (0.1, 0.5)  # no power, but over a few sizes they look like a very small one
_CLEAN = {2: (1.5, 2.0), 3: (0.75, 0.85), 4: _LOGARITHMS}  # by dimension
_PLANAR_POTTS = {3: (0.75, 0.85), 4: _LOGARITHMS}  # by the number of colours
_ISING_GLASS = (0.9, 1.25)  # 1.12(10) in arXiv:1310.2910
# With more neighbours, four colours in the plane order in a first-order transition (Qian et al.,
# arXiv:1609.08831), and three do so later.
_FEW_NEIGHBOURS = 12
_TEST_SIDE = 6  # cells: a box in which sublattices of period 2 or 3 stay apart, whatever L is


def theory(spin: Spin, p: Parameters) -> Theory:
    """All that is known at a point, whatever its β."""
    lattice = lattice_of(p)
    dimension = connected_dimension(lattice.cell, couplings_of(p))
    if reason := _against_any_transition(spin, p, dimension):
        return Theory(("none",), reason)
    if dimension == 2 and _keeps_rotations(spin, p):
        found = _planar_vectors(spin, p)
    else:
        found = _with_order(spin, p, dimension)
    # A weak coupling may hide the true ω for long. But the default range leaves out slow ones.
    if len(set(np.abs(couplings_of(p))) - {0}) > 1 and found.omegas != _LOGARITHMS:
        found = dataclasses.replace(found, omegas=None)
    return dataclasses.replace(
        found,
        reason=found.reason or _about_frustration(p),
        dimension=lattice.dimension,
        has_surface="open" in lattice.boundaries,
        falls_apart=_falls_apart(p),
    )


def _about_frustration(p: Parameters) -> str:
    if not is_frustrated(p) or p.order or disorder.has_random_signs(p):
        return ""
    return (
        "The bonds are frustrated, so there may be no transition, or an order that is not "
        "measured: use sizes that fit it (even ones for an antiferromagnet), or give its `order`."
    )


def _against_any_transition(spin: Spin, p: Parameters, dimension: int) -> str:
    if dimension < 2:
        return "Short-range couplings in one dimension give no transition at T > 0."
    random_field, ising = p.disorder == "random-field", not (spin.colours or spin.continuous)
    plain_spins = ising or (spin.continuous and not p.anisotropy)
    if p.field and not random_field and plain_spins and _is_ferromagnet(p):
        return "A ferromagnet in a field has no transition (Lee and Yang)."
    if dimension == 2 and ising and random_field and not is_frustrated(p):
        return "A random field destroys the order in two dimensions (Aizenman and Wehr)."
    if dimension == 2 and ising and disorder.is_glass(p):
        return "A spin glass in two dimensions freezes only at T = 0."
    if dimension == 2 and spin.continuous and spin.components > 2 and _is_plain(p):
        return "Heisenberg spins in two dimensions order only at T = 0 (Mermin and Wagner)."
    return ""


def _is_ferromagnet(p: Parameters) -> bool:
    return bool(couplings_of(p).min() >= 0 and not disorder.has_random_signs(p))


def _is_plain(p: Parameters) -> bool:
    """Whether nothing competes with the bonds, nor they with each other."""
    pinned = p.field or getattr(p, "anisotropy", 0)
    return not (pinned or is_frustrated(p) or disorder.has_random_signs(p))


def _keeps_rotations(spin: Spin, p: Parameters) -> bool:
    """Whether any order of the spins would break a continuous symmetry."""
    if not spin.continuous or p.disorder == "random-field":
        return False
    if spin.components == 2:
        return not (p.field or p.anisotropy)
    return bool(p.anisotropy == 0 or (p.anisotropy < 0 and not p.field))


def _planar_vectors(spin: Spin, p: Parameters) -> Theory:
    reason = "A continuous symmetry cannot break in two dimensions (Mermin and Wagner)."
    if p.field or is_frustrated(p) or disorder.is_disordered(p):
        against = "its jump need not be universal with frustration, disorder or a field"
        return Theory(("first_order", "bkt", "none"), reason, against_helicity=against)
    against = ""
    if spin.components > 2:
        against = "it is measured only for the model 'xy'"
    elif _falls_apart(p):
        against = "the bonds leave separate magnets, whose jumps add up"
    elif not (lattice_of(p).periodic and _is_isotropic(p)):
        against = (
            "its jump is universal only in a periodic box that, with its bonds, "
            "has a threefold or fourfold axis"
        )
    return Theory(("bkt",), reason, against_helicity=against)


def _falls_apart(p: Parameters) -> bool:
    lattice = lattice_of(p)
    box = dataclasses.replace(lattice, sides=(_TEST_SIDE,) * lattice.dimension)
    return box.parts(couplings_of(p)) > 1


def _is_isotropic(p: Parameters) -> bool:
    """A rotation of the plane by less than a half turn leaves no direction stiffer than another."""
    turns = (symmetry.turn for symmetry in symmetries(lattice_of(p), tuple(couplings_of(p))))
    return any(t.shape == (2, 2) and np.linalg.det(t) > 0 and abs(t.trace()) < 2 for t in turns)


def _with_order(spin: Spin, p: Parameters, dimension: int) -> Theory:
    colours = p.q if spin.colours else 2
    clean, ising = not disorder.is_disordered(p), not (spin.colours or spin.continuous)
    if ising and dimension == 3 and disorder.has_symmetric_bonds(p) and not p.field:
        return Theory(("continuous",), omegas=_ISING_GLASS)
    if _is_plain(p) and colours == 2:
        if clean:
            return Theory(("continuous",), omegas=_CLEAN[dimension])
        # Too much dilution leaves only finite clusters. Any brings logarithms or an ω below 0.4.
        return Theory(("continuous", "none"), omegas=_LOGARITHMS if p.p < 1 else _CLEAN[dimension])
    if _is_plain(p) and _is_ferromagnet(p) and clean:
        if dimension > 2 or colours not in _PLANAR_POTTS:
            reason = f"With {colours} colours in {dimension} dimensions it is of first order."
            return Theory(("first_order",), reason)
        if lattice_of(p).coordination <= _FEW_NEIGHBOURS:
            return Theory(("continuous",), omegas=_PLANAR_POTTS[colours])
    return Theory() if dimension == 2 else Theory(("continuous", "first_order", "none"))
