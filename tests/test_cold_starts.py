"""Cold starts against the known ground states of frustrated magnets."""

import numpy as np
import pytest

from sweep.lattices.parameters import couplings_of, lattice_of
from tests.helpers import chain

ANTI = {"coupling": -1}
SPIRAL = {"lattice": "chain", "L": 24, "J2": -1 / (4 * np.cos(2 * np.pi * 3 / 24))}


def energy_per_site(model, walker):
    p, lattice = walker.p, lattice_of(walker.p)
    spins = walker.arrays[0].reshape(lattice.sites, -1).astype(float)
    i, j, kind, sign = lattice.bond_list
    products, along = (spins[i] * spins[j]).sum(axis=1), spins[:, 0]
    if model == "potts":
        products, along = spins[i, 0] == spins[j, 0], spins[:, 0] == 0
    single = p.field * along + getattr(p, "anisotropy", 0) * spins[:, -1] ** 2
    return -((couplings_of(p)[kind] * sign * products).sum() + single.sum()) / lattice.sites


@pytest.mark.parametrize(
    ("model", "values", "lowest"),
    [
        ("ising", {"J2": -0.7}, -1.4),  # stripes
        ("ising", {"J2": -0.3}, -1.4),  # uniform
        ("ising", {"lattice": "chain", "L": 12, "J2": -0.7}, -0.7),  # up, up, down, down
        ("ising", {"lattice": "kagome", **ANTI}, -2 / 3),
        ("ising", {"lattice": "kagome", "field": -1, **ANTI}, -1),
        ("ising", {"lattice": "fcc", **ANTI}, -2),
        ("ising", {"lattice": "pyrochlore", "L": 3, **ANTI}, -1),
        ("ising", {"lattice": "diamond", "field": 5, **ANTI}, -3),  # saturated
        ("ising", {"boundary": ["antiperiodic", "periodic"]}, -2 + 2 / 6),  # one wall
        ("potts", {"q": 3, "lattice": "triangular", **ANTI}, 0),
        ("potts", {"q": 3, "lattice": "kagome", **ANTI}, 0),
        ("potts", {"q": 4, "field": -1}, -2),
        ("xy", {"lattice": "triangular", **ANTI}, -1.5),  # 120°
        ("xy", {"boundary": ["antiperiodic", "periodic"]}, -1 - np.cos(np.pi / 6)),
        ("xy", SPIRAL, -np.cos(np.pi / 4)),
        ("xy", {"anisotropy": -0.5, **ANTI}, -2),
        ("heisenberg", {"lattice": "kagome", **ANTI}, -1),
        ("heisenberg", {"lattice": "pyrochlore", "L": 2, **ANTI}, -1),
        ("heisenberg", {"field": 4, **ANTI}, -2 - 4**2 / 16),  # canted
        ("heisenberg", {"anisotropy": 0.5}, -2.5),
        ("heisenberg", {"anisotropy": -0.5, "field": -1}, -3),
    ],
    ids=str,
)
def test_a_cold_start_is_the_ground_state(model, values, lowest):
    first, second = (chain(model, seed, "cold", beta=1, **{"L": 6} | values) for seed in (0, 1))
    assert energy_per_site(model, first) == pytest.approx(lowest, abs=1e-4)
    assert np.array_equal(first.arrays[0], second.arrays[0])
