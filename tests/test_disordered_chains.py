"""Disorder in the magnets that run as ordinary chains, what is refused, and `sweep.couplings`."""

import itertools

import numpy as np
import pytest

import sweep
from sweep.models.built_in import BUILT_IN
from tests.test_glass import assert_normal, batch_means, deviations, running

pytestmark = pytest.mark.physics


@pytest.mark.parametrize(
    "values",
    [
        {"disorder": "site-dilution", "p": 0.7, "update": "wolff"},
        {"disorder": "bond-dilution", "p": 0.7, "update": "swendsen-wang"},
        {"disorder": "random-field", "field": 0.8, "update": "random-site"},
    ],
    ids=lambda values: values["update"],
)
def test_ising_chains_agree_with_enumeration(values):
    ensemble = running([0.4], L=3, correlation_length=True, **values)
    assert_normal(deviations(ensemble, 20, np.arange(8)))


def states_of(model, p):
    """All the states of a spin as vectors, or for a continuous one the nodes of a quadrature."""
    if model == "potts":
        return np.eye(p.q), np.ones(p.q)
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    if model == "xy":
        return np.c_[np.cos(angles), np.sin(angles)], np.ones(10)
    heights, weights = np.polynomial.legendre.leggauss(5)
    rings = [
        np.c_[
            np.outer((1 - z * z) ** 0.5, [np.cos(angles), np.sin(angles)]).reshape(2, -1).T,
            [z] * 10,
        ]
        for z in heights
    ]
    return np.concatenate(rings), np.repeat(weights, 10)


def exact_means(model, p, realization, scale=1.0):
    found = {name: x for name, (_, x) in BUILT_IN[model].couplings(p, realization).items()}
    vectors, measure = states_of(model, p)
    states = np.array(list(itertools.product(range(len(vectors)), repeat=p.L)))
    s = vectors[states] * found.get("occupied", np.ones(p.L))[:, None]
    H = -(s[:, found["i"]] * s[:, found["j"]]).sum(axis=2) @ found["J"]
    H -= (s * found.get("field", 0)).sum(axis=(1, 2))
    weights = measure[states].prod(axis=1) * np.exp(-scale * p.beta * H)
    total = s.sum(axis=1)
    if model == "potts":
        total = (total - total.mean(axis=1, keepdims=True)) * (p.q / (p.q - 1)) ** 0.5
    values = {"e": H / p.L, "e2": (H / p.L) ** 2, "m2": (total**2).sum(axis=1) / p.L**2}
    return {name: np.average(x, weights=weights) for name, x in values.items()}


def ring_deviations(model, scale=1.0, **values):
    L = 5 if model == "potts" else 3
    ensemble = running([0.6], model, lattice="chain", L=L, **values)
    exact = [exact_means(model, ensemble.block.ladder[0], k, scale) for k in range(8)]
    found = batch_means(ensemble, 500)
    off = {name: found[name][0][:, 0] - [one[name] for one in exact] for name in exact[0]}
    return {n: (x / np.maximum(found[n][1][:, 0], 1e-12))[abs(x) > 1e-9] for n, x in off.items()}


@pytest.mark.parametrize("model", ["potts", "xy", "heisenberg"])
def test_other_spins_agree_with_their_own_couplings(model):
    kinds = [
        {"disorder": "gaussian"},
        {"disorder": "bimodal"},
        {"disorder": "random-field", "field": 0.7},
        {"disorder": "site-dilution", "p": 0.5, "field": 0.4},
        {"disorder": "site-dilution", "p": 0.7, "update": "wolff"},
    ]
    colours = {"q": 3} if model == "potts" else {}
    found = [ring_deviations(model, **colours | kind) for kind in kinds]
    assert_normal({(k, name): x for k, z in enumerate(found) for name, x in z.items()})
    with pytest.raises(AssertionError):
        assert_normal(ring_deviations(model, 1.1, **colours | kinds[0]))


@pytest.mark.parametrize(
    ("model", "values", "named"),
    [
        ("ising", {"p": 0.3}, "p: disorder = 'none'"),
        ("ising", {"disorder": "gaussian", "p": 0.3}, "p: disorder = 'gaussian'"),
        ("ising", {"disorder": "random-field"}, "field: it is the width"),
        ("ising", {"disorder": "bimodal", "update": "wolff"}, "frustrated bonds"),
        ("ising", {"disorder": "random-field", "field": 1.0, "update": "wolff"}, "in a field"),
        ("potts", {"q": 3, "disorder": "gaussian", "update": "wolff"}, "negative coupling"),
        ("ising", {"disorder": "bimodal", "correlation_function": True}, "correlation_function"),
        ("xy", {"disorder": "gaussian", "correlation_length": True}, "only the overlap has one"),
        ("xy", {"disorder": "site-dilution", "helicity": True}, "helicity"),
        ("ising", {"disorder": "bimodal", "L": 4096}, "with disorder the limit"),
    ],
)
def test_what_does_not_apply_is_refused_by_name(model, values, named):
    with pytest.raises(ValueError, match=named):
        BUILT_IN[model].check(BUILT_IN[model].at({"beta": 1.0, "L": 4} | values))


def test_a_realization_depends_on_nothing_but_its_lattice_and_its_number():
    ising, values = BUILT_IN["ising"], {"L": 8, "beta": 1.0, "disorder": "bond-dilution", "p": 0.6}

    def bonds(realization, **changes):
        return ising.couplings(ising.at(values | changes), realization)["J"][1].tolist()

    assert bonds(3) == bonds(3, beta=0.1, update="wolff", correlation_length=True, field=1.0)
    assert bonds(3) != bonds(4)


def test_a_store_gives_the_couplings_of_its_realizations(tmp_path):
    model = {"name": "ising", "disorder": "site-dilution", "p": 0.7}
    grid = {"beta": [0.3, 0.5], "L": [3, 4], "realizations": 40}
    store = tmp_path / "diluted.zarr"
    sweep.run({"model": model, "grid": grid, "run": {"sweeps": 160}}, store, progress=False)
    found = sweep.couplings(store, L=4, realization=3)
    assert dict(found.sizes) == {"bond": 32, "site": 16}
    assert (found.occupied[found.i] & found.occupied[found.j] == found.J).all()
    assert 0 < found.J.mean() < 1
    for values, named in (
        ({}, "L: choose one of 3, 4"),
        ({"L": 4, "realization": -1}, "realization"),
    ):
        with pytest.raises(sweep.InputError, match=named):
            sweep.couplings(store, **values)


@pytest.mark.parametrize(
    ("lattice", "chance", "glassy"),
    [("cubic", 0.76, True), ("cubic", 0.78, False), ("fcc", 0.75, False), ("diamond", 0.8, True)],
)
def test_more_neighbours_need_less_bias_to_make_a_ferromagnet(lattice, chance, glassy):
    ising = BUILT_IN["ising"]
    p = ising.at({"beta": 1, "L": 4, "lattice": lattice, "disorder": "bimodal", "p": chance})
    assert ising.is_glass(p) == glassy
