"""Every magnet on crystals, with couplings of any kind, against sums over all configurations."""

import itertools

import numpy as np
import pytest

import sweep
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models import bundle
from sweep.models.built_in import BUILT_IN
from sweep.models.magnets import kernel_tables, neighbour_tables
from tests.helpers import SIGMAS, assert_agrees

pytestmark = pytest.mark.physics

LOCAL = ["metropolis", "random-site"]
CLUSTERS = ["wolff", "swendsen-wang"]


def checked(name, **values):
    """The values as a workflow would give them to the model."""
    workflow = sweep.Workflow({"name": name, **values}, run={"sweeps": 100})
    return workflow.fixed


def simulate(name, sweeps=20_000, **values):
    """Each result's value and error, from a jackknife over 64 long bins of 8 chains."""
    model, values = BUILT_IN[name], checked(name, **values)
    chains = [
        bundle.Chain(model, values, *key) for key in itertools.product(range(4), model.starts)
    ]
    p = chains[0].p
    bundle.sample(chains, 1, sweeps // 10)
    observed = [model.observe(series, p) for series in bundle.sample(chains, sweeps)]
    series = np.array([[one[name] for one in observed] for name in model.observables_at(p)])
    bins = series.reshape(len(series), 64, -1).mean(axis=2)
    others = model.derive(p)((bins.sum(axis=1, keepdims=True) - bins) / 63)
    errors = np.sqrt(63) * others.std(axis=1)
    return dict(
        zip(model.results_at(p), zip(others.mean(axis=1), errors, strict=True), strict=True)
    )


def assert_near(found, exact):
    """Agreement within errors that are small beside the results, which are of order 1."""
    for name, value in exact.items():
        mean, error = found[name]
        assert abs(mean - value) < SIGMAS * error, f"{name} is {mean} ± {error}, and not {value}"
        assert error < 0.02 * max(abs(value), 1), f"{name} has the error {error}"


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        ({"L": 4, "J2": -0.7, "beta": 0.8}, {"energy": -1.2343363, "specific_heat": 0.6507831}),
        ({"L": 3, "shape": [1, 2], "beta": 0.4}, {"energy": -1.3379577, "binder": 0.5421514}),
        ({"lattice": "kagome", "beta": 0.45}, {"energy": -1.6006336, "m2": 0.7835254}),
        ({"lattice": "kagome", "coupling": -1, "beta": 1.5}, {"energy": -0.6649003}),
        ({"lattice": "diamond", "beta": 0.35}, {"energy": -1.1086569, "m2": 0.5017885}),
        (
            {"lattice": "bcc", "shape": [1, 1, 2], "beta": 0.15},
            {"energy": -1.6961543, "m2": 0.400016},
        ),
        (
            {"lattice": "fcc", "shape": [1, 1, 2], "beta": 0.1},
            {"energy": -2.5780854, "m2": 0.4215392},
        ),
    ],
    ids=str,
)
def test_ising_crystals(values, exact):
    frustrated = min(values.get("J2", 0), values.get("coupling", 0)) < 0
    for update in LOCAL if frustrated else LOCAL + CLUSTERS:
        assert_near(simulate("ising", **{"L": 2} | values, update=update), exact)


def random_crystal(seed):
    """A cell of one's own with up to 16 sites in all, its couplings, and often a field."""
    rng = np.random.default_rng(seed)
    dimension, basis, L = [(1, 3, 4), (1, 2, 7), (2, 1, 4), (2, 3, 2), (3, 2, 2), (4, 1, 2)][
        seed % 6
    ]
    offsets = itertools.product(range(-2, 3) if L > 2 else range(-1, 2), repeat=dimension)
    possible = [
        {"from": i, "to": j, "cell": list(offset)}
        for offset in offsets
        for i, j in itertools.combinations_with_replacement(range(basis), 2)
        if i < j or offset > (0,) * dimension
    ]
    chosen = rng.permutation(len(possible))[: basis + 3]
    bonds = [possible[k] | {"coupling": "Ja" if n % 2 else "Jb"} for n, k in enumerate(chosen)]
    sites = np.linspace(0, 1, basis, endpoint=False)[:, None] * np.ones(dimension)
    couplings = rng.uniform(0.2, 1, 2) * rng.choice([1, -1], 2, p=[0.65, 0.35])
    return {
        "lattice": {"vectors": np.eye(dimension).tolist(), "sites": sites.tolist(), "bonds": bonds},
        "boundary": rng.choice(["periodic", "open", "antiperiodic"], dimension).tolist(),
        "L": L,
        "beta": rng.uniform(0.2, 0.5),
        "Ja": couplings[0],
        "Jb": couplings[1],
        "field": rng.uniform(-1, 1) if rng.random() < 0.4 else 0.0,
    }


def valid_updates(name, values):
    for update in [*LOCAL, *CLUSTERS, "overrelaxed"]:
        try:
            checked(name, **values, update=update)
        except sweep.InputError:
            assert update not in LOCAL
        else:
            yield update


def assert_enumerates(values, update, **more):
    exact = sweep.exact.enumerate_ising(**values)
    found = simulate("ising", 10_000, **values, update=update, **more)
    assert ("staggered_m2" in found) == ("staggered_m2" in exact)
    assert_near(found, {name: exact[name] for name in exact.keys() & found.keys()})


@pytest.mark.parametrize("seed", range(24))
def test_random_crystals_agree_with_enumeration(seed):
    values = random_crystal(seed)
    for update in valid_updates("ising", values):
        assert_enumerates(values, update)
    assert_enumerates(values, LOCAL[seed % 2], acceptance="barker")


@pytest.mark.parametrize(("Jx", "Jy"), [(1.0, 0.0), (0.0, 1.0)])
def test_chains_that_no_bond_joins(Jx, Jy):
    bonds = [
        {"from": 0, "to": 0, "cell": [1, 0], "coupling": "Jx"},
        {"from": 0, "to": 0, "cell": [0, 1], "coupling": "Jy"},
    ]
    values = {"lattice": {"vectors": [[1, 0], [0, 1]], "bonds": bonds}, "Jx": Jx, "Jy": Jy, "L": 4}
    p = BUILT_IN["ising"].at(checked("ising", **values, beta=0.4))
    assert len(neighbour_tables.neighbours(lattice_of(p), couplings_of(p)).rows) == 16
    for update in LOCAL + CLUSTERS:
        assert_enumerates(values | {"beta": 0.4}, update)


def test_the_random_crystals_try_clusters_on_couplings_of_both_signs():
    served = [v for v in map(random_crystal, range(24)) if "wolff" in valid_updates("ising", v)]
    assert len(served) >= 6
    assert any(min(values["Ja"], values["Jb"]) < 0 for values in served)


@pytest.mark.parametrize("update", LOCAL + CLUSTERS)
def test_a_wrong_neighbour_in_each_row_fails_those_tests(monkeypatch, update):
    def wrong(*arguments, right=neighbour_tables.neighbours):
        table = right(*arguments)
        strides = table.strides.copy()
        strides[:: table.length] = strides[1 :: table.length]
        return table._replace(strides=strides)

    monkeypatch.setattr(neighbour_tables, "neighbours", wrong)
    monkeypatch.setattr(kernel_tables, "_clean_tables", kernel_tables._clean_tables.__wrapped__)
    with pytest.raises(AssertionError, match="and not"):
        assert_enumerates({"lattice": "kagome", "L": 2, "beta": 0.3001}, update)


def test_the_exact_curve_is_that_of_the_box_and_not_of_its_unit():
    def exact(**values):
        return BUILT_IN["ising"].exact(BUILT_IN["ising"].at(checked("ising", beta=0.4, **values)))

    assert exact(L=2, shape=[2, 2]) == sweep.exact.kaufman(4, 0.4)
    assert exact(L=2, shape=[1.5, 1.5], coupling=-1) == exact(L=2, shape=[1, 2]) == {}


def test_a_frustrated_magnet_keeps_the_neel_order_of_its_nearest_neighbours():
    values = {"L": 4, "coupling": -1, "J2": -0.2, "beta": 0.5}
    exact = sweep.exact.enumerate_ising(**values)
    assert exact == pytest.approx(sweep.exact.enumerate_ising(**values, order=[0.5, 0.5]))
    assert_enumerates(values, "metropolis")


def test_an_order_at_any_wave_vector():
    stripes = {"L": 4, "J2": -0.7, "beta": 0.6, "order": [[0.5, 0], [0, 0.5]]}
    three_sublattices = {"lattice": "triangular", "coupling": -1, "order": [1 / 3, 1 / 3]}
    for values in stripes, {"L": 3, "beta": 0.7, **three_sublattices}:
        assert_enumerates(values, "metropolis")


def spin_values(name, q=None):
    """Unit vectors that sum a smooth function of one spin, and their weights."""
    if name == "potts":
        return (np.eye(q) - 1 / q) * np.sqrt(q / (q - 1)), np.ones(q)
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    if name == "xy":
        return circle, np.ones(len(circle))
    z, weights = np.polynomial.legendre.leggauss(14)
    rings = [np.c_[np.sqrt(1 - height**2) * circle, np.full(20, height)] for height in z]
    return np.concatenate(rings), weights.repeat(20)


def every_configuration(name, p):
    """Their spins [configuration, site, component], their weights, and their bonds' products."""
    lattice = lattice_of(p)
    vectors, weights = spin_values(name, getattr(p, "q", None))
    states = np.indices((len(weights),) * lattice.sites).reshape(lattice.sites, -1).T
    (i, j, kind, sign), spins = lattice.bond_list, vectors[states]
    if name == "potts":
        products, single = states[:, i] == states[:, j], p.field * (states == 0)
    else:
        products = (spins[:, i] * spins[:, j]).sum(axis=2)
        single = p.field * spins[..., 0] + p.anisotropy * spins[..., -1] ** 2
    energy = products @ (-couplings_of(p)[kind] * sign) - single.sum(axis=1)
    return spins, weights[states].prod(axis=1), energy


def summed(name, values):
    p = BUILT_IN[name].at(checked(name, **values))
    spins, weights, energy = every_configuration(name, p)
    chance, size = weights * np.exp(-p.beta * energy), spins.shape[1]
    chance /= chance.sum()
    exact = {
        "energy": chance @ energy / size,
        "specific_heat": p.beta**2 * (chance @ energy**2 - (chance @ energy) ** 2) / size,
        "m2": chance @ (spins.mean(axis=1) ** 2).sum(axis=1),
    }
    if p.field:
        first = spin_values(name, p.q)[0][0] if name == "potts" else np.eye(spins.shape[2])[0]
        exact["magnetization"] = chance @ spins.mean(axis=1) @ first
    if p.order or (p.coupling < 0 and size % 2 == 0):
        phases = lattice_of(p).phases(p.order[0] if p.order else [0.5]).ravel()
        wave = np.einsum("s,csk->ck", np.exp(1j * phases), spins) / size
        exact["staggered_m2"] = chance @ (abs(wave) ** 2).sum(axis=1)
    return exact


PAIR = {"lattice": "chain", "L": 2, "boundary": "open"}
RING = {"lattice": "chain", "L": 3}


@pytest.mark.parametrize(
    ("name", "values", "updates"),
    [
        ("potts", {"q": 3, "L": 3, "coupling": 0.8}, 4),
        (
            "potts",
            {"q": 3, "L": 3, "coupling": 0.7, "J2": 0.2, "boundary": ["open", "periodic"]},
            4,
        ),
        ("potts", {"q": 2, "L": 2, "lattice": "fcc", "coupling": 0.15}, 4),
        ("potts", {"q": 3, "L": 3, "lattice": "triangular", "coupling": -1, "field": 0.6}, 2),
        ("potts", {"q": 5, "L": 6, "lattice": "chain", "coupling": -1.5, "field": -0.5}, 2),
        ("potts", {"q": 40, **RING, "coupling": 1.5}, 4),
        ("xy", {**RING, "coupling": -1.2, "order": [1 / 3]}, 5),
        ("xy", {**RING, "boundary": "antiperiodic"}, 5),
        ("xy", {"lattice": "chain", "L": 4, "coupling": -1, "J2": -0.3}, 5),
        ("xy", {**RING, "coupling": -1, "field": 0.7, "anisotropy": 0.9}, 3),
        ("heisenberg", {**PAIR, "coupling": -1.5}, 5),
        ("heisenberg", {**PAIR, "coupling": -1, "field": 1.3}, 3),
        ("heisenberg", {**PAIR, "anisotropy": 2}, 3),
        ("heisenberg", {**PAIR, "field": -0.6, "anisotropy": -1.5}, 3),
    ],
    ids=str,
)
def test_colours_and_vectors_agree_with_sums(name, values, updates):
    values = {"beta": 1.1} | values
    exact, valid = summed(name, values), list(valid_updates(name, values))
    assert len(valid) == updates
    for update in valid:
        assert_near(simulate(name, **values, update=update), exact)


@pytest.mark.parametrize(
    ("name", "values", "exact"),
    [
        ("potts", {"q": 3, "L": 3}, {"abs_magnetization": 0.8790750, "binder": 0.6289958}),
        ("xy", {**PAIR, "L": 16}, {"m2": 0.1519119}),
        ("heisenberg", {**PAIR, "L": 16}, {"m2": 0.1142777}),
    ],
    ids=str,
)
def test_known_values(name, values, exact):
    for update in valid_updates(name, {"beta": 1} | values):
        assert_near(simulate(name, beta=1, update=update, **values), exact)


@pytest.mark.parametrize(
    "values", [{"lattice": "triangular"}, {"lattice": "honeycomb", "shape": [1, 0.5]}], ids=str
)
def test_helicity_is_the_curvature_of_the_free_energy(values):
    values = {"L": 2, "beta": 1.5, "coupling": 0.7, "helicity": True} | values
    p = BUILT_IN["xy"].at(checked("xy", **values))
    lattice, angles = lattice_of(p), every_configuration("xy", p)[0] @ [1, 1j]
    i, j, kind, _ = lattice.bond_list

    def free_energy(twist):
        turned = np.exp(1j * lattice.displacements[kind] @ twist)
        energy = -p.coupling * ((angles[:, i].conj() * angles[:, j]) @ turned).real
        return -np.log(np.exp(-p.beta * energy).sum()) / p.beta

    step, volume = 1e-3, np.prod(lattice.sides) * abs(np.linalg.det(lattice.cell.vectors))
    rises = [free_energy(step * axis) - free_energy(0 * axis) for axis in np.eye(2)]
    assert_near(simulate("xy", **values), {"helicity": 2 * np.mean(rises) / step**2 / volume})


def test_helicity_at_the_transition_and_reweighted_to_it(run):
    """The values are Hasenbusch's, cond-mat/0502556; their errors are far below ours."""
    beta, model = 1.1199, {"name": "xy", "L": 16, "update": "overrelaxed", "helicity": True}
    found = run(model | {"correlation_length": True, "beta": beta}, sweeps=4e4)
    assert_agrees(found, helicity=0.72536 / beta, xi=16 * 0.79953, m2=133.011 / 256)
    run(model, {"beta": [1.09, 1.15]}, store="s.zarr", sweeps=2e4)
    between = sweep.reweight("s.zarr", beta=[beta])
    assert between.helicity_err < 0.001
    assert abs(between.helicity - 0.72536 / beta) < SIGMAS * between.helicity_err


def test_neel_order_of_vectors_has_the_ferromagnet_s_correlation_length():
    chain = {"lattice": "chain", "L": 12, "beta": 1.5, "correlation_length": True}
    like = 1 / np.tanh(1.5) - 1 / 1.5
    for more in {}, {"coupling": -1}, {"coupling": -1, "order": [0.5]}:
        assert_near(simulate("heisenberg", **chain | more), {"xi": np.sqrt(like) / (1 - like)})


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("ising", {"update": "wolff", "J2": -0.5}, "frustrated lattice .coupling = 1, J2 = -0.5"),
        ("ising", {"update": "overrelaxed"}, "'overrelaxed' is unknown"),
        ("ising", {"J2": -0.5, "correlation_length": True}, "needs the wave vectors of `order`"),
        ("ising", {"boundary": "antiperiodic", "correlation_length": True}, "periodic boundaries"),
        ("ising", {"shape": [0.25, 0.25], "boundary": "open"}, "a single site"),
        ("potts", {"q": 3, "update": "wolff", "coupling": -1}, "negative coupling"),
        ("potts", {"q": 3, "boundary": "antiperiodic"}, "no opposite"),
        ("xy", {"update": "swendsen-wang", "field": 0.1}, "in a field; use 'overrelaxed'"),
        ("heisenberg", {"update": "wolff", "anisotropy": 0.1}, "with anisotropy"),
        ("xy", {"helicity": True, "boundary": ["open", "periodic"]}, "open edge"),
        ("xy", {"helicity": True, "field": 0.1}, "pins the spins"),
    ],
    ids=str,
)
def test_what_does_not_hold_is_refused(name, values, cause):
    with pytest.raises(sweep.InputError, match=cause):
        checked(name, L=4, beta=1, **values)
