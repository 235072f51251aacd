"""Lennard-Jones particles in a periodic box, with ε = σ = 1.

Before each sweep the particles are sorted into cells wider than the cutoff plus one step. Each
moves at most once in a sweep, so all its partners stay in the 27 cells around its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.acceptance import metropolis
from sweep.jit import inline, kernel, subroutine
from sweep.kernels.random import uniform
from sweep.kernels.simd import Words

Positions = NDArray[np.float64]  # [axis, particle]

_FEWEST_CELLS = 4  # along an axis: with fewer, the 27 cells around one are the whole box


class Box(NamedTuple):
    L: float
    cutoff: float
    beta: float
    step: float
    cells: int  # along each axis: 1, or at least `_FEWEST_CELLS`
    ordered: Positions  # scratch: the positions, by cell
    slot: NDArray[np.int64]  # scratch: each particle's place in that order
    cell: NDArray[np.int64]  # scratch: each particle's cell
    first: NDArray[np.int64]  # scratch: where each cell begins


def box(particles: int, L: float, cutoff: float, beta: float, step: float) -> Box:
    """Choose the cells, and set scratch space aside."""
    cells = min(int(L / (cutoff + step)), int(particles ** (1 / 3)))
    cells = cells if cells >= _FEWEST_CELLS else 1
    slot, cell = np.empty((2, particles), np.int64)
    first = np.empty(cells**3 + 2, np.int64)
    return Box(L, cutoff, beta, step, cells, np.empty((3, particles)), slot, cell, first)


@inline
def _sort(positions: Positions, box: Box) -> None:
    box.first[:] = 0
    for i in range(len(box.cell)):
        cell = 0
        for axis in range(3):
            cell = cell * box.cells + min(
                int(positions[axis, i] / box.L * box.cells), box.cells - 1
            )
        box.cell[i] = cell
        box.first[cell + 2] += 1
    for cell in range(2, len(box.first)):
        box.first[cell] += box.first[cell - 1]
    for i in range(len(box.cell)):
        box.slot[i] = box.first[box.cell[i] + 1]
        box.first[box.cell[i] + 1] += 1
        for axis in range(3):
            box.ordered[axis, box.slot[i]] = positions[axis, i]


def _pair_sums(box: Box, at: Any, own: int, begin: int, end: int) -> tuple[float, float]:
    """Σ r⁻¹² and Σ r⁻⁶ between the position `at` and a run of slots, leaving out slot `own`."""
    x, y, z = box.ordered[0, begin:end], box.ordered[1, begin:end], box.ordered[2, begin:end]
    repulsion = attraction = 0.0
    for j in range(end - begin):
        dx, dy, dz = abs(x[j] - at[0]), abs(y[j] - at[1]), abs(z[j] - at[2])
        square = min(dx, box.L - dx) ** 2 + min(dy, box.L - dy) ** 2 + min(dz, box.L - dz) ** 2
        sixth = 1 / (square * square * square)
        sixth = sixth if (square < box.cutoff**2) & (j != own - begin) else 0.0
        repulsion += sixth * sixth
        attraction += sixth
    return repulsion, attraction


_pairs = subroutine(_pair_sums, fastmath={"reassoc", "nsz"})


@subroutine
def _interaction(box: Box, particle: int, at: Any) -> tuple[float, float]:
    """The energy and the virial Σ r·f of one particle, were it at the position `at`."""
    m, cell = box.cells, box.cell[particle]
    x, y, z = cell // (m * m), cell // m % m, cell % m
    reach = min(m - 1, 1)
    repulsion = attraction = 0.0
    for a in range(x - reach, x + reach + 1):
        for b in range(y - reach, y + reach + 1):
            row, c = (a % m * m + b % m) * m, z - reach
            while c <= z + reach:  # one run of cells, or two where they wrap around
                count = min(z + reach + 1 - c, m - c % m)
                begin, end = box.first[row + c % m], box.first[row + c % m + count]
                sums = _pairs(box, at, box.slot[particle], begin, end)
                repulsion, attraction, c = repulsion + sums[0], attraction + sums[1], c + count
    return 4 * (repulsion - attraction), 48 * repulsion - 24 * attraction


@inline
def _metropolis_sweep(positions: Positions, random: Words, box: Box) -> int:
    accepted = 0
    for i in range(positions.shape[1]):
        old = positions[0, i], positions[1, i], positions[2, i]
        new = (
            (old[0] + box.step * (uniform(random) - 0.5)) % box.L,
            (old[1] + box.step * (uniform(random) - 0.5)) % box.L,
            (old[2] + box.step * (uniform(random) - 0.5)) % box.L,
        )
        change = _interaction(box, i, new)[0] - _interaction(box, i, old)[0]
        if uniform(random) < metropolis(np.exp(-box.beta * change)):
            accepted += 1
            for axis in range(3):
                positions[axis, i] = box.ordered[axis, box.slot[i]] = new[axis]
    return accepted


@kernel
def gas_chain(
    positions: Positions, random: Words, box: Box, static: bool, every: int, out: Positions
) -> None:
    """Fill the rows: pair energy, virial, accepted fraction."""
    particles = positions.shape[1]
    for sample in range(out.shape[1]):
        accepted = 0
        for _ in range(every):
            if static:
                for k in range(3 * particles):
                    positions[k % 3, k // 3] = box.L * uniform(random)
            _sort(positions, box)
            if not static:
                accepted += _metropolis_sweep(positions, random, box)
        energy = virial = 0.0
        for i in range(particles):
            sums = _interaction(box, i, (positions[0, i], positions[1, i], positions[2, i]))
            energy, virial = energy + sums[0] / 2, virial + sums[1] / 2
        out[0, sample], out[1, sample] = energy, virial
        out[2, sample] = accepted / (every * particles)
