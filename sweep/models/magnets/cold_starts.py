"""Ordered configurations of low energy, from which a magnet's cold chains start.

Where every bond can be satisfied, that is a ground state. Otherwise a few regular patterns are
quenched, and the lowest is taken. No random number is used, so all cold chains start alike.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.magnets.quench import quench_colours, quench_vectors
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.lattices.spirals import Floats, best_spirals
from sweep.models.protocol import Parameters

_SWEEPS = 12  # of a quench: enough to cant or mend a pattern that is nearly right
_MOST_COLOURS = 4  # in a pattern; the quench brings in more where they help
_TILT = 0.1  # in radians: it keeps a spiral's spins off the borders between colours
_BITS = 20  # kept of a sine, whose last bits differ between machines


def ordered_signs(p: Parameters) -> NDArray[np.int8]:
    """Ising spins."""
    if lattice_of(p).classic:
        return _classic_signs(p)
    return 1 - 2 * ordered_colours(p, 2).view(np.int8)


def ordered_colours(p: Parameters, q: int) -> NDArray[np.uint8]:
    """Potts spins of `q` colours. With two, they are Ising spins, of which colour 0 is up."""
    lattice = lattice_of(p)
    if (signs := _ground_signs(p)) is not None:
        return (signs < 0).view(np.uint8)
    other, J = _bonds(p)

    def quenched(pattern: NDArray[Any]) -> tuple[float, NDArray[np.uint8]]:
        spins = pattern.astype(np.uint8).ravel()
        return quench_colours(spins, other, J, float(p.field), np.empty(q), _SWEEPS), spins

    def patterns() -> Iterator[NDArray[Any]]:
        for angles in _angles(p):
            for colours in range(2, min(q, _MOST_COLOURS) + 1):
                pattern = np.floor((angles + _TILT) / (2 * np.pi) * colours + 1 / 2) % colours
                yield from (pattern, (pattern + 1) % colours)

    return min(map(quenched, patterns()), key=lambda pair: pair[0])[1].reshape(lattice.shape)


def ordered_vectors(p: Parameters, components: int) -> Floats:
    """Unit vectors, as [*shape, component]."""
    if not p.anisotropy and (signs := _ground_signs(p)) is not None:
        return np.asarray(signs[..., None] * np.eye(components)[0])
    other, J = _bonds(p)
    # Order sets in along an easy axis, within an easy plane, and if it can across the field.
    plane = [components - 1, components - 2]
    if p.anisotropy < 0:
        plane = [1, 0] if components == 3 else [0, 1]

    def quenched(angles: Floats) -> tuple[float, Floats]:
        spins, angles = np.zeros((angles.size, components)), angles.ravel()
        spins[:, plane] = np.rint(2**_BITS * np.stack([np.cos(angles), np.sin(angles)], axis=-1))
        spins /= np.linalg.norm(spins, axis=-1, keepdims=True)
        terms = float(p.field), float(p.anisotropy)
        return quench_vectors(spins, other, J, *terms, np.empty(components), _SWEEPS), spins

    turned = (angles + turn for angles in _angles(p) for turn in (0, np.pi, np.pi / 2, -np.pi / 2))
    best = min(map(quenched, turned if p.field else _angles(p)), key=lambda pair: pair[0])[1]
    return best.reshape(*lattice_of(p).shape, components)


def _ground_signs(p: Parameters) -> NDArray[np.int8] | None:
    """The ±1 that satisfy every bond and the field, if any do."""
    gauge = lattice_of(p).gauge(couplings_of(p))
    if gauge is None or (p.field and gauge.min() < 0):
        return None
    return -gauge if p.field < 0 else gauge


def _angles(p: Parameters) -> Iterator[Floats]:
    """Regular patterns, as an angle for each site."""
    lattice, couplings = lattice_of(p), couplings_of(p)
    if (gauge := lattice.gauge(couplings)) is None:
        yield from best_spirals(lattice, couplings, p.order or ())
    elif gauge.min() < 0:
        yield np.where(gauge < 0, np.pi, 0.0)
    yield np.zeros(lattice.shape)


def _bonds(p: Parameters) -> tuple[NDArray[np.int32], Floats]:
    table = lattice_of(p).neighbour_table
    return table.other, couplings_of(p)[table.kind] * table.sign


def _classic_signs(p: Parameters) -> NDArray[np.int8]:
    """The lowest of the uniform, alternating and up-up-down patterns."""
    lattice = lattice_of(p)
    uniform = np.full(lattice.shape, 1 if p.field >= 0 else -1, np.int8)
    if p.coupling >= 0:
        return uniform
    patterns = [uniform * (1 - 2 * lattice.parity().view(np.int8)), uniform]
    if lattice.name == "triangular":
        x, y = lattice.coordinates()
        patterns.append(np.where((x + y) % 3 == 0, -uniform, uniform))

    def energy(signs: NDArray[np.int8]) -> float:
        up = (signs > 0).astype(np.int32)
        neighbours = (lattice.shifted(up, k) for k in range(lattice.coordination))
        broken = sum(np.count_nonzero(other == 1 - up) for other in neighbours) / 2
        return float(2 * p.coupling * broken - 2 * p.field * np.count_nonzero(up))

    return min(patterns, key=energy)
