"""Cells whose bonds never leave them, and sites without any bond, against exact answers."""

import numpy as np
import pytest

from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.built_in import BUILT_IN
from sweep.models.magnets import neighbour_tables
from tests.test_crystals import assert_near, checked, simulate, valid_updates
from tests.test_glass import assert_normal, deviations, running

pytestmark = pytest.mark.physics

BETA = 0.5
DIMERS = {"vectors": [[1]], "sites": [[0], [0.3]], "bonds": [{"from": 0, "to": 1}]}
WITH_A_FREE_SITE = DIMERS | {"sites": [[0], [0.3], [0.6]]}
ENERGY_OF_A_DIMER = {
    "ising": -np.tanh(BETA),
    "potts": -np.exp(BETA) / (np.exp(BETA) + 2),
    "heisenberg": 1 / BETA - 1 / np.tanh(BETA),
}


@pytest.mark.parametrize("name", ENERGY_OF_A_DIMER)
@pytest.mark.parametrize(("cell", "J"), [(DIMERS, 1), (WITH_A_FREE_SITE, 1), (DIMERS, 0)])
def test_dimers_have_their_exact_values(name, cell, J):
    values = {"lattice": cell, "coupling": J, "L": 4, "beta": BETA}
    values |= {"q": 3} if name == "potts" else {}
    p = BUILT_IN[name].at(checked(name, **values))
    assert (
        len(neighbour_tables.neighbours(lattice_of(p), couplings_of(p)).rows) == lattice_of(p).sites
    )
    exact = {"energy": ENERGY_OF_A_DIMER[name] / len(cell["sites"])} if J else {"m2": 1 / 8}
    for update in valid_updates(name, values):
        assert_near(simulate(name, 8000, **values, update=update), exact)


@pytest.mark.parametrize("update", ["metropolis", "random-site"])
@pytest.mark.parametrize("disorder", ["gaussian", "site-dilution", "bond-dilution"])
def test_disordered_dimers_agree_with_enumeration(disorder, update):
    cell = checked("ising", beta=BETA, L=3, lattice=WITH_A_FREE_SITE)["lattice"]
    ensemble = running([BETA], lattice=cell, L=3, disorder=disorder, update=update)
    assert_normal(deviations(ensemble, 20, np.arange(8)))
