"""Which order is measured, and along which axis its correlation length is."""

import itertools

import pytest

import sweep
from sweep.exact import enumerate_ising
from sweep.lattices.cells import LATTICES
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


UNEQUAL = {"lattice": square(X, Y), "Jx": 1, "Jy": 0.02}


@pytest.mark.parametrize("values", [UNEQUAL, {"J2": -1, "order": [0.5, 0]}], ids=["J", "order"])
def test_the_lengths_of_unlike_axes_are_not_blended(values):
    with pytest.raises(sweep.InputError, match=r"equally long along x and y.*`shape`"):
        point(**values, correlation_length=True)


@pytest.mark.parametrize(
    ("values", "axes", "unit"),
    [
        (UNEQUAL | {"shape": [2, 1]}, "x", "length"),
        (UNEQUAL | {"shape": [1, 2]}, "y", "length"),
        (UNEQUAL | {"Jy": 1}, "x and y", "length"),
        ({"J2": -1, "order": [[0.5, 0], [0, 0.5]]}, "x and y", "bonds"),
        ({"lattice": "triangular", "coupling": -1, "order": [0.333, 0.333]}, "x and y", "bonds"),
        ({"lattice": "cubic", "boundary": ["periodic", "open", "periodic"]}, "x and z", "bonds"),
    ],
)
def test_the_axis_and_the_unit_of_xi(values, axes, unit):
    model, p = BUILT_IN["ising"], point(**values, correlation_length=True)
    assert f"ξ is taken along {axes}." in model.describe(p)
    assert model.results_at(p)["xi"].units == unit


@pytest.mark.parametrize("lattice", LATTICES)
def test_the_axes_of_a_built_in_lattice_are_alike(lattice):
    for L in 2, 3, 6:
        p = point(lattice=lattice, L=L, correlation_length=True)
        assert len(lattice_of(p).smallest_waves.q) == lattice_of(p).dimension
