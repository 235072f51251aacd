"""From a magnet's parameters to its lattice and its couplings.

`p.lattice` is a name or the JSON of a cell, `p.boundary` a word or a tuple of words, and `p.shape`
and `p.order` are tuples or None. Values that mean the same have one form.
"""

import dataclasses
import functools
import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.lattices import waves
from sweep.lattices.cells import LATTICES, Cell, built_in
from sweep.lattices.lattice import BOUNDARIES, Lattice
from sweep.lattices.own_cell import canonical, own_cell
from sweep.values import Parsed, listed, scalar, table, with_thirds, word

MAX_SITES = 2**26
MAX_BONDS = 3 * MAX_SITES  # as on the largest cubic lattice
MAX_WAVE_VECTORS = 24  # the largest star of a cubic crystal, with q and -q taken as one

_Ratio = Annotated[float, Interval(gt=0, le=MAX_SITES)]
_Component = Annotated[float, Interval(ge=-1000, le=1000)]


def _read_lattice(key: str, given: Any) -> str:
    if isinstance(given, str) and given.startswith("{"):  # as a store gives it back
        try:
            given = json.loads(given)
        except ValueError:
            raise InputError(f"{key}: expected a name, or a table of vectors and bonds") from None
    return canonical(key, given) if isinstance(given, Mapping) else word(key, given, LATTICES)


def _read_shape(key: str, given: Any) -> tuple[float, ...] | None:
    ratios = listed(key, given, "numbers, one for each axis")
    shape = tuple(with_thirds(scalar(key, ratio, _Ratio)) for ratio in ratios)
    return None if set(shape) == {1} else shape


def _read_boundary(key: str, given: Any) -> str | tuple[str, ...]:
    words = listed(key, given, "words") if isinstance(given, list | tuple) else [given]
    boundaries = tuple(word(key, one, BOUNDARIES) for one in words)
    return boundaries[0] if len(set(boundaries)) == 1 else boundaries


def _read_order(key: str, given: Any) -> tuple[tuple[float, ...], ...]:
    rows = listed(key, given, "wave vectors")
    vectors = {
        tuple(with_thirds(scalar(key, x, _Component)) for x in listed(key, q, "numbers"))
        for q in (rows if np.iterable(rows[0]) else [rows])
    }
    if len(vectors) > MAX_WAVE_VECTORS:
        raise InputError(f"{key}: it may have at most {MAX_WAVE_VECTORS} wave vectors")
    return tuple(sorted(vectors))


def _refuse_unused(key: str, _: Any) -> None:
    raise InputError(f"{key}: no bond of the lattice uses this coupling")


SIZE = Annotated[int, Ge(2)]
#: The kinds of the parameters `lattice`, `shape`, `boundary` and `order`.
LATTICE, SHAPE = Parsed(_read_lattice), Parsed(_read_shape)
BOUNDARY, ORDER = Parsed(_read_boundary), Parsed(_read_order)
#: The kind of `coupling`, `J2` or `J3` where a cell of one's own does not use it.
UNUSED = Parsed(_refuse_unused)


def point(
    L: Any, lattice: Any, shape: Any, boundary: Any, order: Any, couplings: Mapping[str, Any]
) -> SimpleNamespace:
    """The checked parameters of a lattice that is given outside a workflow."""
    lattice = scalar("lattice", lattice, LATTICE)
    defaults = {"coupling": 1, "J2": 0, "J3": 0} if lattice in LATTICES else {"coupling": 1}
    given = defaults | table("", couplings, cell_of(lattice).couplings)
    p = SimpleNamespace(**{name: scalar(name, J, float) for name, J in given.items()})
    p.L, p.lattice = scalar("L", L, SIZE), lattice
    p.boundary = scalar("boundary", boundary, BOUNDARY)
    p.shape = None if shape is None else scalar("shape", shape, SHAPE)
    p.order = None if order is None else scalar("order", order, ORDER)
    check(p)
    return p


def cell_of(lattice: str) -> Cell:
    """The cell that a value of `lattice` stands for, with all the bonds that it can have."""
    return built_in(lattice) if lattice in LATTICES else own_cell(lattice)


def coupling_names(values: Mapping[str, Any]) -> tuple[str, ...]:
    """The couplings that a cell of one's own names, if these raw or checked values hold one."""
    given = values.get("lattice")
    if isinstance(given, Mapping):
        return own_cell(canonical("model.lattice", given)).couplings
    return _names_in(given) if isinstance(given, str) else ()


@functools.lru_cache(maxsize=16)
def _names_in(text: str) -> tuple[str, ...]:
    lattice = _read_lattice("model.lattice", text)
    return () if lattice in LATTICES else own_cell(lattice).couplings


def lattice_of(p: Any) -> Lattice:
    """A point's lattice: the bonds of `coupling` and of any other that is not 0, or else all."""
    names = cell_of(p.lattice).couplings
    used = tuple([name for name in names if name == "coupling" or getattr(p, name)]) or names
    return _lattice(p.lattice, used, p.L, p.shape, p.boundary)


def couplings_of(p: Any) -> NDArray[np.float64]:
    """J for each kind of bond of `lattice_of(p)`."""
    return np.array([getattr(p, bond.coupling) for bond in lattice_of(p).cell.bonds], np.float64)


def is_frustrated(p: Any) -> bool:
    """Whether the couplings conflict. A conflict with an antiperiodic edge alone does not count."""
    lattice, couplings = lattice_of(p), couplings_of(p)
    plain = tuple(edge.removeprefix("anti") for edge in lattice.boundaries)
    untwisted = dataclasses.replace(lattice, boundaries=plain)
    return untwisted.frustrated(couplings) and lattice.frustrated(couplings)


@functools.lru_cache(maxsize=64)
def _cell_with(lattice: str, used: tuple[str, ...]) -> Cell:
    cell = cell_of(lattice)
    return cell.with_bonds([bond for bond in cell.bonds if bond.coupling in used])


@functools.lru_cache(maxsize=4096)
def _lattice(
    name: str,
    used: tuple[str, ...],
    L: int,
    shape: tuple[float, ...] | None,
    boundary: str | tuple[str, ...],
) -> Lattice:
    cell = _cell_with(name, used)
    ratios = _by_axis("shape", shape or (1,) * cell.dimension, cell)
    boundaries = (boundary,) * cell.dimension if isinstance(boundary, str) else boundary
    sides = tuple(round(L * ratio) if ratio != 1 else L for ratio in ratios)
    for side, ratio in zip(sides, ratios, strict=True):
        if ratio != 1 and (side < 1 or abs(L * ratio - side) > waves.WHOLE):
            raise InputError(f"shape: {ratio:g} × L = {L * ratio:g} is not a whole number of cells")
    lattice = Lattice(cell, sides, _by_axis("boundary", boundaries, cell))
    _check_box(lattice, L)
    return lattice


def _by_axis(key: str, values: tuple[Any, ...], cell: Cell) -> tuple[Any, ...]:
    if len(values) != cell.dimension:
        raise InputError(
            f"{key}: {list(values)} needs one entry for each of the lattice's {cell.dimension} axes"
        )
    return values


def _check_box(lattice: Lattice, L: int) -> None:
    if lattice.sites == 1:
        raise InputError(f"shape: at L = {L} the box holds a single site; make it larger")
    sizes = ("sites", lattice.sites, MAX_SITES), ("bonds", lattice.bonds, MAX_BONDS)
    for what, count, limit in sizes:
        if count > limit:
            raise InputError(f"L: {L} gives {count:,} {what}, and the limit is {limit:,}")
    for bond in lattice.cell.bonds:
        axes = zip(bond.offset, lattice.sides, lattice.boundaries, strict=True)
        returns = all((n if edge == "open" else n % side) == 0 for n, side, edge in axes)
        if returns and bond.source == bond.target:
            raise InputError(
                f"L: a box of {_box(lattice)} cells wraps the '{bond.coupling}' bond {bond} "
                "onto its own site; make the box larger"
            )


def _box(lattice: Lattice) -> str:
    return " × ".join(map(str, lattice.sides))


def check(p: Any) -> None:
    """Refuse a point whose couplings, box or order do not suit its cell."""
    for name in cell_of(p.lattice).couplings:
        if getattr(p, name, ...) is ...:
            raise InputError(f"{name}: it is missing; give it under [grid] or [model]")
    lattice = lattice_of(p)
    waves.check_order(lattice, [_by_axis("order", q, lattice.cell) for q in p.order or ()])


def describe(p: Any) -> str:
    """The box, and each class of bond with its length, its count per site and its coupling."""
    lattice = lattice_of(p)
    cell = lattice.cell
    edges = p.boundary if isinstance(p.boundary, str) else " × ".join(p.boundary)
    lines = [
        f"Lattice at L = {p.L}: {cell.name if cell.name in LATTICES else 'your cell'}, "
        f"{_box(lattice)} cells, {edges}; {lattice.sites:,} sites and {lattice.bonds:,} bonds"
    ]
    for (name, length), kinds in cell.classes.items():
        counts = [sum(kind in kinds for kind, _ in ends) for ends in cell.ends]
        at = f"{counts[0]} per site"
        if len(set(counts)) > 1:
            at = f"{', '.join(map(str, counts))} at sites 0 to {len(counts) - 1}"
        J = getattr(p, name)
        sense = "ferromagnetic" if J > 0 else "antiferromagnetic" if J < 0 else "no coupling"
        lines.append(f"  length {length:<6.4g} {at}   {name} = {J:g} ({sense})")
    if "open" in lattice.boundaries:
        lines.append("  These counts hold in the bulk; sites near an open edge have fewer bonds.")
    if len({bond.oriented()._replace(coupling="") for bond in cell.bonds}) < len(cell.bonds):
        lines.append("  Where a listed bond is also in a shell, the two couplings add.")
    if alone := [str(site) for site, ends in enumerate(cell.ends) if not ends]:
        lines.append(f"  Sites without any bond: {', '.join(alone)}.")
    return "\n".join(lines)
