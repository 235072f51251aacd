"""Which order a magnet's results refer to. None of it depends on how the bonds are listed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.lattices.cells import LATTICES, SAME_LENGTH
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.lattices.waves import has_one_length, length_axes


def neel_couplings(p: Any) -> NDArray[np.float64] | None:
    """The couplings whose ground state is the default order; None if that order is uniform.

    They are all the couplings, or if those are frustrated, those of the shortest bonds that join
    the sites as all do. Fewer would leave the relative signs of their parts arbitrary.
    """
    lattice, couplings = lattice_of(p), couplings_of(p)
    if couplings.min() >= 0:
        return None
    if not lattice.frustrated(couplings):
        return couplings
    for _, length in lattice.cell.classes:
        near = couplings * (lattice.cell.lengths <= length * (1 + SAME_LENGTH))
        # The nearest neighbours of a built-in lattice join all its sites.
        if p.lattice in LATTICES or lattice.parts(near) == lattice.parts(couplings):
            break
    return None if near.min() >= 0 or lattice.frustrated(near) else near


def check_length(p: Any) -> None:
    """Refuse a ξ that would blend the lengths of unlike axes."""
    lattice = lattice_of(p)
    if not has_one_length(lattice, tuple(couplings_of(p)), p.order or ()):
        raise InputError(
            f"correlation_length: the box is equally long along {length_axes(lattice)}, but no "
            f"symmetry of the cell and its couplings{' that keeps `order`' * bool(p.order)} "
            "relates those axes, so ξ may differ between them; give a `shape` that makes one "
            "axis the longest, and ξ is taken along it"
        )


def length_unit(p: Any) -> str:
    """That of ξ. A cell of one's own has the unit of length in which its vectors are given."""
    return "bonds" if p.lattice in LATTICES else "length"


def describe(p: Any) -> list[str]:
    """Lines that say what is measured."""
    lines = [f"Order parameter: {_order_parameter(p)}."]
    if p.correlation_length:
        lines.append(f"ξ is taken along {length_axes(lattice_of(p))}.")
    return lines


def _order_parameter(p: Any) -> str:
    couplings = couplings_of(p)
    if p.order:
        return "staggered, at the wave vectors of `order`"
    if couplings.min() >= 0:
        return "the magnetisation"
    if (neel := neel_couplings(p)) is None:
        return "none but the magnetisation, since the bonds conflict; `order` gives one"
    if (neel == couplings).all():
        return "staggered, in the Néel pattern that satisfies every bond"
    longest = lattice_of(p).cell.lengths[neel != 0].max()
    return f"staggered, in the Néel pattern that satisfies the bonds up to length {longest:.4g}"
