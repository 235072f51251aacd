"""Which order is measured, and along which axis its correlation length is."""

import itertools

import pytest

import sweep
from sweep.exact import enumerate_ising
from sweep.lattices.parameters import lattice_of
from sweep.models.built_in import BUILT_IN

X, Y = {"cell": [1, 0], "coupling": "Jx"}, {"cell": [0, 1], "coupling": "Jy"}
DIAGONALS = {"shell": 2, "coupling": "K"}


def square(*bonds):
    return {"vectors": [[1, 0], [0, 1]], "bonds": list(bonds)}


def point(**values):
    model = {"name": "ising", "L": 6, "beta": 1} | values
    return BUILT_IN["ising"].at(sweep.Workflow(model, run={"sweeps": 100}).fixed)


@pytest.mark.parametrize(("Jx", "q"), [(-1, [0.5, 0.5]), (1, [0, 0.5])])
@pytest.mark.parametrize("K", [-0.05, 0, 0.05])
def test_the_default_order_is_the_same_however_the_bonds_are_listed(Jx, q, K):
    J = {"Jx": Jx, "Jy": -1, "K": K}
    expected = enumerate_ising(4, 0.5, square(X, Y, DIAGONALS), order=q, **J)
    for bonds in itertools.permutations([X, Y, DIAGONALS]):
        assert enumerate_ising(4, 0.5, square(*bonds), **J) == pytest.approx(expected)


def test_a_coupling_of_0_has_no_bonds_wherever_it_is_listed():
    for bonds in itertools.permutations([X, Y, DIAGONALS]):
        assert lattice_of(point(lattice=square(*bonds), Jx=0, Jy=0, K=1)).cell.couplings == ("K",)


@pytest.mark.parametrize(
    ("values", "line"),
    [
        ({}, "Order parameter: the magnetisation."),
        ({"coupling": -1}, "Néel pattern that satisfies every bond"),
        ({"coupling": -1, "J2": -0.2}, "satisfies the bonds up to length 1."),
        ({"coupling": -1, "lattice": "kagome"}, "the bonds conflict; `order` gives one"),
        ({"order": [0.5, 0]}, "at the wave vectors of `order`"),
    ],
)
def test_the_plan_says_which_order_is_measured(values, line):
    assert line in BUILT_IN["ising"].describe(point(**values))


@pytest.mark.parametrize(
    ("lattice", "order"),
    [
        ("triangular", [[0.333, 0.333], [-0.333, -0.333]]),
        ("triangular", [[0.333, 0.333], [0.667, 0.667]]),
        ("square", [[0.5, 0], [0, 0.5], [0.5, 1]]),
        ("honeycomb", [[0, 0], [1, 2]]),
        ("kagome", [[1, 0], [1, 2]]),
    ],
)
def test_one_wave_given_twice_is_refused(lattice, order):
    with pytest.raises(sweep.InputError, match=r"order: \[.*\] and \[.*\] are the same wave"):
        point(lattice=lattice, order=order)


def test_waves_that_differ_within_the_cell_are_not_the_same():
    assert len(point(lattice="kagome", order=[[1, 0], [0, 1], [1, 1]]).order) == 3
