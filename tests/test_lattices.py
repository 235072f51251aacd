"""Cells, their tables and their refusals, and exact sums over their Ising states."""

import itertools

import numpy as np
import pytest

import sweep
from sweep.exact import enumerate_ising
from sweep.lattices import parameters
from sweep.lattices.cells import LATTICES, built_in, shells
from sweep.lattices.lattice import BOUNDARIES, Lattice
from sweep.lattices.parameters import couplings_of, lattice_of

LIEB = {
    "vectors": [[1, 0], [0, 1]],
    "sites": [[0, 0], [0.5, 0], [0, 0.5]],
    "bonds": [{"shell": 1, "coupling": "Ja"}, {"from": 1, "to": 2, "coupling": "Jb"}],
}


def point(L=4, lattice="square", shape=None, boundary="periodic", order=None, **couplings):
    return parameters.point(L, lattice, shape, boundary, order, couplings)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"L": 4, "beta": np.arcsinh(1) / 2}, {"energy": -1.5656238, "entropy": 0.2801700}),
        ({"L": 4, "beta": 0.8, "J2": -0.7}, {"energy": -1.2343363, "specific_heat": 0.6507831}),
        ({"L": 3, "beta": 0.4, "shape": [1, 2]}, {"energy": -1.3379577, "binder": 0.5421514}),
        ({"L": 2, "beta": 0.45, "lattice": "kagome"}, {"energy": -1.6006336, "m2": 0.7835254}),
        (
            {"L": 2, "beta": 1.5, "lattice": "kagome", "coupling": -1},
            {"energy": -0.6649003, "entropy": 0.5121946},
        ),
        ({"L": 2, "beta": 0.35, "lattice": "diamond"}, {"energy": -1.1086569, "m2": 0.5017885}),
        (
            {"L": 2, "beta": 0.15, "lattice": "bcc", "shape": [1, 1, 2]},
            {"energy": -1.6961543, "m2": 0.4000160},
        ),
        (
            {"L": 2, "beta": 0.1, "lattice": "fcc", "shape": [1, 1, 2]},
            {"energy": -2.5780854, "m2": 0.4215392},
        ),
    ],
    ids=str,
)
def test_enumeration_gives_the_known_values(values, expected):
    found = enumerate_ising(**values)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=6e-8)


def test_enumeration_of_an_antiperiodic_ring():
    t = np.tanh(0.7)
    found = enumerate_ising(9, 0.7, "chain", "antiperiodic")
    assert found["energy"] == pytest.approx(-(t - t**8) / (1 - t**9))


def test_staggered_results_mirror_the_ferromagnet():
    ferro = enumerate_ising(4, 0.4)
    for order in None, [0.5, 0.5]:
        anti = enumerate_ising(4, 0.4, coupling=-1, order=order)
        for name in "m2", "binder", "susceptibility":
            assert anti[f"staggered_{name}"] == pytest.approx(ferro[name])
    stripes = enumerate_ising(4, 20, J2=-1, order=[[0.5, 0], [0, 0.5]])
    assert stripes["staggered_m2"] == pytest.approx(1)


def test_chains_that_a_frustrated_coupling_joins_have_no_neel_order():
    along, across = [{"cell": [1, 0]}], [{"cell": [n, 1], "coupling": "K"} for n in (0, 1)]
    cell = {"vectors": [[1, 0], [-0.5, 1]], "bonds": along + across}
    assert "staggered_m2" not in enumerate_ising(4, 0.4, cell, coupling=-1, K=-0.5)
    cell["vectors"] = [[1, 0], [0, 1.2]]
    assert "staggered_m2" in enumerate_ising(4, 0.4, cell, coupling=-1, K=-0.5)


NEIGHBOURS = {
    "chain": [2, 2, 2],
    "square": [4, 4, 4],
    "cubic": [6, 12, 8],
    "triangular": [6, 6, 6],
    "honeycomb": [3, 6, 3],
    "kagome": [4, 4, 6],
    "bcc": [8, 6, 12],
    "fcc": [12, 6, 24],
    "diamond": [4, 12, 12],
    "pyrochlore": [6, 12, 12],
}


@pytest.mark.parametrize("name", LATTICES)
def test_shells_have_the_known_sizes(name):
    cell = built_in(name)
    assert [2 * len(kinds) / len(cell.sites) for kinds in cell.classes.values()] == NEIGHBOURS[name]
    assert cell.lengths.min() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(12))
def test_tables_follow_from_the_cell(seed):
    rng = np.random.default_rng(seed)
    cell = built_in(LATTICES[seed % len(LATTICES)], 2)
    sides = tuple(rng.integers(3, 6, cell.dimension).tolist())
    edges = rng.choice(BOUNDARIES, cell.dimension)
    lattice = Lattice(cell, sides, tuple(edges.tolist()))
    number, expected = np.arange(lattice.sites).reshape(*sides, -1), []
    for here, (kind, bond) in itertools.product(np.ndindex(sides), enumerate(cell.bonds)):
        wraps, there = np.divmod(np.add(here, bond.offset), sides)
        if not wraps[edges == "open"].any():
            sign = (-1) ** abs(wraps[edges == "antiperiodic"].sum())
            expected.append((number[*here, bond.source], number[*there, bond.target], kind, sign))
    assert sorted(zip(*lattice.bond_list, strict=True)) == sorted(expected)
    assert lattice.bonds == len(expected)
    other, kind, sign, _ = lattice.neighbour_table
    site, k = np.nonzero(other < lattice.sites)
    both_ways = expected + [(j, i, kind, sign) for i, j, kind, sign in expected]
    found = zip(site, other[site, k], kind[site, k], sign[site, k], strict=True)
    assert sorted(found) == sorted(both_ways)


@pytest.mark.parametrize(
    ("values", "frustrated"),
    [
        ({"coupling": -1, "J2": 0.5, "L": 6}, False),
        ({"coupling": -1, "L": 5}, True),
        ({"coupling": -1, "L": 5, "boundary": "antiperiodic"}, False),
        ({"boundary": ["antiperiodic", "open"]}, True),
        ({"coupling": -1, "lattice": "diamond", "L": 3}, False),
        ({"coupling": -1, "lattice": "kagome"}, True),
        ({"coupling": 0, "J2": -1, "lattice": "chain", "L": 8}, False),
        ({"coupling": 0, "J2": -1, "lattice": "chain", "L": 6}, True),
    ],
    ids=str,
)
def test_a_gauge_satisfies_every_bond(values, frustrated):
    p = point(**values)
    lattice, J = lattice_of(p), couplings_of(p)
    gauge = lattice.gauge(J)
    assert lattice.frustrated(J) == (gauge is None) == frustrated
    if not frustrated:
        i, j, kind, sign = lattice.bond_list
        assert (J[kind] * sign * gauge.flat[i] * gauge.flat[j] >= 0).all()


def test_the_smallest_wave_lies_along_the_longest_side():
    q, wave_number = lattice_of(point(4, shape=[1, 3])).smallest_waves
    assert q.tolist() == [[0, 1 / 12]]
    assert wave_number == pytest.approx(2 * np.sin(np.pi / 12))


@pytest.mark.parametrize("site", [0.333, 0.3333, 1 / 3 + 1])
def test_few_digits_give_the_shells_of_the_exact_cell(site):
    typed = {"vectors": [[1, 0], [0.5, 0.866]], "sites": [[0, 0], [site, site]]}
    cell = lattice_of(point(lattice=typed | {"bonds": [{"shell": 1}]})).cell
    exact = built_in("honeycomb")
    for found, expected, _ in zip(shells(cell), shells(exact), range(6), strict=False):
        assert len(found) == len(expected)


def workflow(grid=None, **model):
    return sweep.Workflow({"name": "ising", "L": 4, "beta": 1} | model, grid, {"sweeps": 100})


def square(*bonds, **more):
    return {"lattice": {"vectors": [[1, 0], [0, 1]], "bonds": list(bonds)} | more}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (square({"cell": [1, 0]}, {"cell": [1, 0]}), r"bonds\[1\].*also given by bonds\[0\]"),
        (square({"cell": [1, 0]}, {"cell": [-1, 0], "coupling": "K"}), r"reverse of bonds\[0\]"),
        (square({"shell": 1}, {"cell": [0, -1]}), r"cell \[0, -1\] is also given by bonds\[0\]"),
        (square({"shell": 1}, {"shell": 1, "coupling": "K"}), "also given by"),
        (square({"cell": [0, 0]}), "joins site 0 to itself"),
        (square({"cell": [4, 0]}), "onto its own site"),
        ({"L": 2, "J3": 1}, "'J3' bond .* onto its own site"),
        (square({"from": 0, "to": 1}), "there is no site 1"),
        (square({"shell": 1}, sites=[[0.5, 0], [-0.5, 1]]), "0 and 1 are at one place"),
        (square({"shell": 1}, vectors=[[1, 0]]), r"ladder.*sites = \[\[0\], \[0.5\]\]"),
        (square({"shell": 1}, vectors=[[1, 2], [2, 4]]), "linearly dependent"),
        (square({"shell": 1}, vectors=[[1, 0], [0.5, 0.87]]), "shell 1 is unclear"),
        (square({"shell": 1}, vectors=np.eye(5).tolist()), "limit is 4"),
        (square({"shell": 1}, sites=[[k / 200, 0] for k in range(200)]), "limit is 128"),
        (square(*({"shell": k} for k in range(1, 14))), "limit is 64"),
        (square({"shell": 1, "coupling": 0.5}), "expected a name"),
        (square({"shell": 1, "coupling": "beta"}), "cannot be named 'beta'"),
        (square({"shell": 1, "coupling": "J2"}), "J2: it is missing"),
        (square({"shell": 1}) | {"J2": 0.5}, "J2: no bond .* uses"),
        ({"lattice": LIEB, "Ja": 1}, "Jb: it is missing"),
        ({"lattice": LIEB, "Ja": 1, "Jb": 1, "Jc": 1}, "model.Jc"),
        ({"lattice": LIEB, "Ja": 1, "Jb": 1, "coupling": 1}, "coupling: no bond .* uses"),
        ({"shape": [1, 1.1]}, "4.4 is not a whole number"),
        ({"shape": [1, 2, 3]}, "2 axes"),
        ({"boundary": ["open", "periodc"]}, "did you mean 'periodic'"),
        ({"order": [0.333, 0]}, "does not fit the box"),
        ({"order": [0.5, 0], "boundary": "antiperiodic"}, "and a half"),
        ({"lattice": "fcc", "L": 400}, "bonds, and the limit"),
    ],
)
def test_slips_are_refused_by_name(model, message):
    with pytest.raises(sweep.InputError, match=message):
        workflow(**model)


def test_values_that_mean_the_same_have_one_form():
    assert (
        workflow(boundary=["Open", "open"], shape=[1, 1]).fixed == workflow(boundary="open").fixed
    )


def test_the_plan_names_each_class_of_bond():
    assert parameters.describe(point(lattice=LIEB, Ja=1, Jb=-0.35)).splitlines()[1:] == [
        "  length 0.5    4, 2, 2 at sites 0 to 2   Ja = 1 (ferromagnetic)",
        "  length 0.7071 0, 1, 1 at sites 0 to 2   Jb = -0.35 (antiferromagnetic)",
    ]


def test_the_plan_says_that_an_open_box_has_fewer_bonds_at_its_edges():
    assert "in the bulk" in parameters.describe(point(boundary=["periodic", "open"]))
    assert "in the bulk" not in parameters.describe(point())


def test_a_store_says_that_it_is_the_cell_that_differs(run):
    model = {"name": "ising", "L": 2, "beta": 0.2, "Ja": 1, "Jb": 1}
    run(model | {"lattice": LIEB}, store="lieb.zarr", sweeps=100)
    reordered = LIEB | {"bonds": LIEB["bonds"][::-1]}
    with pytest.raises(
        sweep.InputError, match=r"another cell, or .* bonds listed in another order"
    ):
        run(model | {"lattice": reordered}, store="lieb.zarr", sweeps=100)
