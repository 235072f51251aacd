"""A magnet's quenched disorder: its parameters, its realizations, and what it does not go with."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from sweep.lattices import disorder
from sweep.lattices.lattice import BondList
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameter, Parameters
from sweep.models.seeding import realization_generator

_EVEN = 0.5
# A ±J model with z neighbours is a ferromagnet where (z - 1)(2p - 1)² passes about this. It is 1 on
# a tree (Thouless, 1986), and this on the cubic lattice (Hasenbusch et al., arXiv:0707.2866).
_GLASSY_BIAS = 1.44
# A block of 512 walkers takes about 250 bytes for each bond, and so 1.6 GB at this limit.
MAX_BONDS = 3 * 2**21
#: Tables are cached for so many realizations, which a block of ordinary chains visits in turn.
REALIZATIONS_KEPT = 8

PARAMETERS = {
    "disorder": Parameter(Literal[disorder.KINDS], "none"),
    "p": Parameter(Annotated[float, Interval(ge=0, le=1)], _EVEN, "probability p", "1"),
}
_DESCRIPTIONS = {
    "bimodal": "Each bond is J with the probability {p.p:g}, and otherwise -J.",
    "gaussian": "Each bond is Gaussian, with mean 0 and width |J|.",
    "site-dilution": "Each site has a spin with the probability {p.p:g}; N counts all sites.",
    "bond-dilution": "Each bond is present with the probability {p.p:g}.",
    "random-field": "Each site's field is Gaussian, with mean 0 and width {p.field:g}.",
}


class Quenched(NamedTuple):
    """The Hamiltonian of one realization."""

    couplings: NDArray[np.float64]  # J for each bond of `Lattice.bond_list`
    present: NDArray[np.bool_]  # for each bond
    occupied: NDArray[np.bool_]  # for each site
    fields: NDArray[np.float64]  # [site, component]; no sites if there is no field


def is_disordered(p: Parameters) -> bool:
    return bool(p.disorder != "none")


def has_random_signs(p: Parameters) -> bool:
    return bool(p.disorder == "gaussian" or (p.disorder == "bimodal" and p.p < 1))


def has_symmetric_bonds(p: Parameters) -> bool:
    """Whether -J is as likely as J. Then no start is more ordered than another."""
    return bool(p.disorder == "gaussian" or (p.disorder == "bimodal" and p.p == _EVEN))


def is_glass(p: Parameters) -> bool:
    """Whether any order is that of the overlap. A strong bias of the bonds leaves a ferromagnet."""
    if p.disorder != "bimodal":
        return has_symmetric_bonds(p)
    return bool(
        (lattice_of(p).coordination - 1) * (2 * p.p - 1) ** 2 < _GLASSY_BIAS and 0 < p.p < 1
    )


def link_identity(p: Parameters) -> float | None:
    """The c in energy = -c (1 - link_overlap), which Gaussian bonds of one width obey in no field.

    It follows by integrating over each J by parts (Katzgraber, Palassini and Young, 2001).
    """
    widths, lattice = set(np.abs(couplings_of(p))), lattice_of(p)
    if p.disorder != "gaussian" or p.field or len(widths) > 1:
        return None
    return float(p.beta * widths.pop() ** 2 * lattice.bonds / lattice.sites)


def quenched(spin: Spin, p: Parameters, realization: int, bonds: BondList) -> Quenched:
    """One realization, given the lattice's `bond_list`."""
    lattice = lattice_of(p)
    geometry = p.lattice, lattice.cell.couplings, lattice.sides, p.disorder, float(p.p)
    rng = realization_generator(spin.name, geometry, realization)
    components = p.q if spin.colours else spin.components
    drawn = disorder.draw(p.disorder, p.p, lattice.sites, bonds, components, rng)
    if drawn.fields is not None:
        fields = p.field * drawn.fields
    elif p.field:
        fields = np.outer(p.field * drawn.occupied, np.arange(components) == 0)
    else:
        fields = np.empty((0, components))
    couplings = couplings_of(p)[bonds.kind] * bonds.sign * drawn.bonds
    return Quenched(couplings, drawn.bonds != 0, drawn.occupied, fields)


def variables(spin: Spin, p: Parameters, realization: int) -> dict[str, Any]:
    """One realization, as the dimensions and values of a dataset's variables."""
    bonds = lattice_of(p).bond_list
    one = quenched(spin, p, realization, bonds)
    found: dict[str, Any] = {
        "i": ("bond", bonds.i),
        "j": ("bond", bonds.j),
        "J": ("bond", one.couplings),
    }
    if p.disorder == "site-dilution":
        found["occupied"] = "site", one.occupied
    if p.field:
        is_number = one.fields.shape[1] == 1
        found["field"] = (
            ("site", one.fields[:, 0]) if is_number else (("site", "component"), one.fields)
        )
    return found


def describe(p: Parameters) -> list[str]:
    """A line that says what is random, if anything is."""
    return [_DESCRIPTIONS[p.disorder].format(p=p)] if is_disordered(p) else []


def check(p: Parameters) -> None:
    """Refuse what has no meaning with this disorder, or without any."""
    if p.p != _EVEN and p.disorder not in disorder.WITH_CHANCE:
        kinds = ", ".join(f"'{kind}'" for kind in disorder.WITH_CHANCE)
        raise ValueError(f"p: disorder = '{p.disorder}' has no probability; only {kinds} do")
    if not is_disordered(p):
        return
    if p.disorder == "random-field" and p.field <= 0:
        raise ValueError("field: it is the width of the random field, and must be positive")
    for name in ("correlation_function", "helicity"):
        if getattr(p, name, False):
            raise ValueError(f"{name}: it is not measured with disorder")
    lattice = lattice_of(p)
    to_fields = getattr(p, "q", 0) * lattice.sites if p.field else 0  # one for each colour
    if (bonds := lattice.bonds + to_fields) > MAX_BONDS:
        raise ValueError(
            f"L: {p.L} gives {bonds:,} bonds; with disorder the limit is {MAX_BONDS:,}"
        )
