"""Figures in real space: a magnet's cell with its bonds, and its spins at their true positions."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.lattices.cells import Cell
from sweep.lattices.lattice import Lattice
from sweep.plot import style
from sweep.plot.study import Shown, opened

Floats = NDArray[np.float64]

# Where each Cartesian axis points on the page. The slants keep sites from hiding each other.
_PAGE = np.array([[1, 0], [0, 1], [0.42, 0.27], [-0.23, 0.38]])
_MOST_PIXELS = 512
_MOST_DOTS = 3000
_MOST_NUMBERED = 16  # sites of a cell


def cell(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """A built-in magnet's cell, with its numbered sites and all their bonds.

    A coupling that is an axis is drawn if any of its values is not 0.
    """
    study = opened(study)
    along = {
        name: max(some, key=abs) if isinstance(some[0], float) else some[-1]
        for name, some in study.chosen(values).items()
    }
    if (lattice := study.lattice(along)) is None:
        raise InputError("only a built-in magnet has a cell to draw")
    ax, unit, p = style.axes(ax), lattice.cell, study.parameters(along)
    vectors = unit.vectors @ _PAGE[: unit.dimension]
    corners = np.array(list(itertools.product((0, 1), repeat=unit.dimension)))
    edges = [
        pair for pair in itertools.combinations(corners, 2) if abs(pair[0] - pair[1]).sum() == 1
    ]
    ax.add_collection(LineCollection(list(edges @ vectors), colors="0.85", linewidths=5, zorder=0))
    home = np.array(unit.sites) @ vectors
    ends = _bond_ends(unit) @ vectors
    reached = ends.reshape(-1, 2)
    for k, ((name, length), kinds) in enumerate(unit.classes.items()):
        value = "" if name in study.axes else f" = {getattr(p, name):g}"
        lines = [_curve(a, b, reached) for kind in kinds for a, b in ends[kind]]
        label = style.plain(f"{name}{value}, length {length:.3g}")
        ax.add_collection(LineCollection(lines, colors=f"C{k}", linewidths=1.3, label=label))
    ax.scatter(reached[:, 0], reached[:, 1], s=25, color="0.55", zorder=3)
    numbered = len(home) <= _MOST_NUMBERED
    ax.scatter(home[:, 0], home[:, 1], s=170 if numbered else 25, color="0.1", zorder=4)
    for site, (x, y) in enumerate(home if numbered else ()):
        ax.text(x, y, str(site), color="white", ha="center", va="center_baseline", zorder=5)
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
    ax.legend(fontsize="small", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _bond_ends(unit: Cell) -> Floats:
    """[kind, copy, end, axis]: each bond as it leaves the cell, and as it enters it."""
    sites = np.array(unit.sites, np.float64)
    copies = [(bond, bond.reversed()) for bond in unit.bonds]
    return np.array(
        [[(sites[b.source], sites[b.target] + b.offset) for b in two] for two in copies]
    )


def _curve(start: Floats, end: Floats, sites: Floats) -> Floats:
    """A straight line, or an arc where that would run through another site."""
    step = complex(*(end - start)) or 1.0
    seen = ((sites - start) @ [1, 1j]) / step  # 0 at the start and 1 at the end
    blocked = ((abs(seen.imag) < 0.01) & (abs(seen.real - 0.5) < 0.49)).any()
    t = np.linspace(0, 1, 21)
    points = complex(*start) + step * (t + 0.5j * blocked * t * (1 - t))
    return np.stack([points.real, points.imag], axis=-1)


def plane_of(vectors: Any) -> Floats:
    """[Cartesian axis, 2]: perpendicular unit vectors in the plane of the first two vectors."""
    if len(vectors) == 2:
        return np.eye(2)
    basis, triangle = np.linalg.qr(np.transpose(vectors[:2]))
    return np.asarray(basis * np.sign(np.diag(triangle)))


def draw_spins(ax: Axes, lattice: Lattice, values: NDArray[Any], **colours: Any) -> None:
    """A value at each site of the first layer of cells, or of a corner of a large layer."""
    unit = lattice.cell
    if unit.dimension == 1:
        row = values.ravel()[np.argsort(lattice.positions().ravel())][:_MOST_PIXELS]
        ax.imshow(np.tile(row, (len(row) // 4 + 1, 1)), interpolation="nearest", **colours)
        return
    layer = values.reshape(*lattice.sides[:2], -1, len(unit.sites))[:, :, 0]
    vectors = unit.vectors @ plane_of(unit.vectors)
    if len(unit.sites) == 1:  # each site fills its cell
        layer = layer[:_MOST_PIXELS, :_MOST_PIXELS, 0]
        image = ax.imshow(layer.T, origin="lower", interpolation="nearest", **colours)
        shear = np.eye(3)
        shear[:2, :2] = vectors[:2].T
        image.set_transform(Affine2D(shear) + ax.transData)
        spots = np.array(list(itertools.product(*((-0.5, n - 0.5) for n in layer.shape))))
        spots = spots @ vectors[:2]
        margin = 0.0
    else:
        side = int(np.sqrt(_MOST_DOTS / len(unit.sites)))
        layer = layer[:side, :side]
        cells = np.moveaxis(np.indices(layer.shape[:2]), 0, -1) @ vectors[:2]
        spots = (cells[:, :, None] + unit.sites @ vectors).reshape(-1, 2)
        margin = float(unit.lengths.min())
        dots = ax.scatter(spots[:, 0], spots[:, 1], c=layer.ravel(), linewidths=0, **colours)
        inches = np.array(ax.bbox.size) / ax.figure.dpi
        points = 72 * min(inches / (np.ptp(spots, axis=0) + 2 * margin))  # in a unit of length
        dots.set_sizes([(margin * points) ** 2])
    low, high = spots.min(axis=0) - margin, spots.max(axis=0) + margin
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", frame_on=False)
