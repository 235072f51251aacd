"""The kind of transition, with and without what is known of the model, and its limits."""

import dataclasses
import math

import numpy as np
import pytest

import sweep
from sweep.analysis.crossed import Crossed
from sweep.analysis.curves import Line
from sweep.analysis.transitions.findings import Sizes
from sweep.analysis.transitions.first_order import first_order
from sweep.models.built_in import BUILT_IN
from sweep.models.theory import KINDS, Theory, common
from sweep.statistics import extrapolation, helicity
from sweep.statistics.coexistence import Phases
from sweep.workflow.definition import Workflow
from tests.helpers import BETA_C

UNKNOWN = ("continuous", "first_order", "none")
CHAINS = {
    "vectors": [[1, 0], [0, 1]],
    "bonds": [
        {"from": 0, "to": 0, "cell": [1, 0], "coupling": "Ja"},
        {"from": 0, "to": 0, "cell": [0, 1], "coupling": "Jb"},
    ],
}


def theory(name, **values):
    workflow = {"model": {"name": name, "L": 6, "beta": 1} | values, "run": {"sweeps": 100}}
    workflow["grid"] = {"realizations": 64} if "disorder" in values else {}
    loaded = Workflow.load(workflow)
    return loaded.model.theory_at(loaded.model.at(loaded.fixed))


@pytest.fixture
def forget(monkeypatch):
    """From then on a built-in model says no more of its transition than a user's would."""

    def forget(name, transition=None):
        blind = dataclasses.replace(BUILT_IN[name], transition=transition or Theory())
        monkeypatch.setitem(BUILT_IN, name, blind)

    return forget


def assert_near(found, within, **known):
    for name, value in known.items():
        assert abs(found[name] - value) < 3 * found[f"{name}_err"], name
        assert found[f"{name}_err"] < within * value, name


def has_no_limits(found):
    return all(found[name].isnull() for name in ("beta_c", "nu_c", "binder_c", "latent_heat"))


@pytest.mark.parametrize(
    ("name", "values", "kinds"),
    [
        ("ising", {}, ("continuous",)),
        ("ising", {"coupling": -1}, ("continuous",)),
        ("ising", {"lattice": "chain"}, ("none",)),
        ("ising", {"lattice": CHAINS, "Ja": 1, "Jb": 0}, ("none",)),
        ("ising", {"lattice": CHAINS, "Ja": 1, "Jb": 0.1}, ("continuous",)),
        ("ising", {"field": 0.1}, ("none",)),
        ("ising", {"field": 0.1, "coupling": -1}, KINDS),
        ("ising", {"J2": -0.6}, KINDS),
        ("ising", {"lattice": "fcc", "coupling": -1}, UNKNOWN),
        ("potts", {"q": 3}, ("continuous",)),
        ("potts", {"q": 5}, ("first_order",)),
        ("potts", {"q": 3, "lattice": "cubic"}, ("first_order",)),
        ("potts", {"q": 3, "coupling": -1}, KINDS),
        ("potts", {"q": 8, "field": 0.01}, KINDS),
        ("xy", {}, ("bkt",)),
        ("xy", {"anisotropy": 0.5}, KINDS),
        ("xy", {"lattice": "cubic"}, ("continuous",)),
        ("heisenberg", {}, ("none",)),
        ("heisenberg", {"anisotropy": -0.5}, ("bkt",)),
        ("heisenberg", {"anisotropy": 0.5}, KINDS),
        ("heisenberg", {"J2": -0.6}, ("first_order", "bkt", "none")),
    ],
)
def test_what_is_known_of_a_magnet(name, values, kinds):
    assert theory(name, **values).kinds == kinds


def test_the_jump_of_the_helicity_is_used_only_where_it_is_universal():
    for lattice in "square", "triangular", "honeycomb", "kagome":
        assert not theory("xy", lattice=lattice).against_helicity
    assert theory("xy", shape=[1, 2]).against_helicity
    assert theory("xy", boundary="antiperiodic").against_helicity
    assert theory("xy", lattice=CHAINS, Ja=1, Jb=0.5).against_helicity
    assert not theory("xy", lattice=CHAINS, Ja=1, Jb=1).against_helicity


def test_uncoupled_parts_are_not_taken_for_one_magnet():
    for L in 6, 7:
        assert "separate magnets" in theory("xy", coupling=0, J2=1, L=L).against_helicity
    assert not theory("xy", coupling=0.1, J2=1).against_helicity
    bonds = [{"from": 0, "to": 0, "cell": cell} for cell in ([1, 0, 0], [0, 1, 0])]
    layers = theory("ising", lattice={"vectors": np.eye(3).tolist(), "bonds": bonds})
    assert (layers.omegas, layers.dimension) == (theory("ising").omegas, 3)


def test_logarithmic_corrections_stay_with_a_second_coupling_and_come_with_dilution():
    slow = theory("potts", q=4).omegas
    assert theory("potts", q=4, J2=0.1).omegas == slow
    assert theory("ising", disorder="site-dilution", p=0.8).omegas == slow
    assert theory("ising", disorder="site-dilution", p=1).omegas == theory("ising").omegas != slow
    assert theory("ising", J2=0.1).omegas is None


def test_an_odd_size_that_frustrates_a_magnet_does_not_erase_what_is_known():
    even, odd = (theory("xy", coupling=-1, L=L) for L in (6, 7))
    assert common([even, even]) == even != odd
    both = common([even, odd])
    assert (both.kinds, both.dimension) == (("first_order", "bkt", "none"), 2)
    assert "frustration" in both.against_helicity


def test_errors_cover_corrections_of_their_natural_size_and_would_not_without_them():
    rng, L = np.random.default_rng(0), np.array([4.0, 6, 8, 12, 16])
    corrections = (1 / L[:, None] ** np.array([0.8, 1.6, 2]))[None]
    laws, pulls = np.stack([np.ones(5), np.log(L)], axis=1)[None], {"with": [], "without": []}
    for _ in range(150):
        blocks = corrections[0] @ rng.normal(size=3) + 8e-3 * rng.normal(size=(64, 1, 5))
        data = np.concatenate([blocks.mean(axis=0)[None], (blocks.sum(axis=0) - blocks) / 63])
        for name, hypothesis in ("with", corrections), ("without", 0 * corrections):
            found = extrapolation.fit(data, laws, [hypothesis])
            pulls[name].append(found.values[1] / found.errors[1])
    assert abs(np.std(pulls["with"]) - 1) < 3 / math.sqrt(2 * 150)
    assert np.std(pulls["without"]) > 3  # although their χ² widens them


def test_open_edges_give_the_true_exponents_though_each_pair_does_not(run, forget):
    model = {"name": "ising", "boundary": "open"}
    grid = {"beta": [0.43, 0.45], "L": [6, 8, 12, 16, 24], "seeds": 1}
    run(model, grid, "s.zarr", sweeps=1e6, measure_every=10)
    found = sweep.critical("s.zarr")
    assert found.transition == "continuous"
    assert_near(found, 0.1, beta_c=BETA_C, T_c=1 / BETA_C, nu_c=1, gamma_over_nu_c=1.75)
    assert found.beta_c_from.notnull().values.tolist() == [True] * 3 + [False] * 2
    first = sweep.crossings("s.zarr", L=[6, 16]).squeeze()
    assert abs(first.gamma_over_nu - 1.75) > 5 * first.gamma_over_nu_err

    later = sweep.critical("s.zarr", L_min=8, omega=1)
    assert later.L_min == 8
    assert later.dof == found.dof - 3
    with pytest.raises(sweep.InputError, match="L_min: a fit needs 3 sizes"):
        sweep.critical("s.zarr", L_min=16)
    with pytest.raises(sweep.InputError, match="omega"):
        sweep.critical("s.zarr", omega=-1)
    two = sweep.critical("s.zarr", L=[6, 24])
    assert (two.transition, has_no_limits(two)) == ("undecided", True)
    assert "3 sizes" in two.beta_c_advice.item()

    forget("ising")
    assert_near(sweep.critical("s.zarr"), 0.12, beta_c=BETA_C, nu_c=1, gamma_over_nu_c=1.75)
    forget("ising", "none")
    assert sweep.critical("s.zarr").transition == "none"


def test_bkt_is_placed_by_the_helicity_and_has_no_nu(run, forget):
    model = {"name": "xy", "update": "wolff", "helicity": True}
    grid = {"T": [0.8, 0.87, 0.94, 1.02, 1.1], "L": [6, 12, 24], "seeds": 1}
    run(model, grid, "s.zarr", sweeps=1e4)
    found = sweep.critical("s.zarr")
    assert (found.transition, found.attrs["of"]) == ("bkt", "helicity")
    assert_near(found, 0.01, beta_c=1.1199)
    assert found.nu_c.isnull()
    assert found.nu.isnull().all()
    assert np.allclose(found.ratio_at_beta_c, found.ratio_at_beta_c_fit, rtol=0.01)

    crossed = sweep.critical("s.zarr", of="binder")
    assert (crossed.transition, has_no_limits(crossed)) == ("bkt", True)
    assert "helicity" in crossed.beta_c_advice.item()
    with pytest.warns(UserWarning, match="Mermin and Wagner"):
        assert sweep.crossings("s.zarr", of="binder").beta.isnull().all()

    forget("xy")
    assert sweep.critical("s.zarr", of="binder").transition == "undecided"
    assert sweep.critical("s.zarr", of="helicity").transition == "bkt"


def test_the_law_of_the_helicity_follows_hasenbusch():
    """At β = 1.1199 he gives 0.72536(7) for L = 16, and the law must go on to 2/π."""
    z = helicity.AMPLITUDE / (0.72536 - helicity.JUMP)
    assert helicity.at_scale(np.array(z - math.log(z) / 2)) == pytest.approx(0.72536)
    assert helicity.at_scale(np.array(1e9)) == pytest.approx(2 / math.pi, rel=2e-4)


def test_heisenberg_spins_in_the_plane_have_no_transition(run, forget, cli):
    grid = {"beta": [1, 1.4, 1.8, 2.2, 2.6, 3], "L": [4, 8, 16], "seeds": 1}
    run({"name": "heisenberg", "update": "wolff"}, grid, "s.zarr", sweeps=4e3)
    found = sweep.critical("s.zarr")
    assert (found.transition, has_no_limits(found)) == ("none", True)
    assert found.beta.isnull().all()
    assert "Mermin and Wagner" in cli("critical", "s.zarr").stderr
    forget("heisenberg")
    blind = sweep.critical("s.zarr")
    assert (blind.transition, has_no_limits(blind)) == ("undecided", True)


def test_ten_colours_order_in_a_first_order_transition(run, forget):
    betas = {6: [1.36], 8: [1.385], 12: [1.406], 16: [1.414]}
    model = {"name": "potts", "q": 10, "update": "swendsen-wang"}
    sweeps = {6: 5e4, 8: 5e4, 12: 1.5e5, 16: 3e5}
    run(model, {"beta": betas, "L": list(betas), "seeds": 1}, "s.zarr", sweeps=sweeps)
    for _ in "known", "unknown":
        found = sweep.critical("s.zarr")
        assert found.transition == "first_order"
        assert_near(found, 0.05, beta_c=1.426062, latent_heat=0.696049)
        assert (np.diff(found.barrier) > 0).all()
        assert found.nu_c.isnull()
        assert found.nu.isnull().all()
        forget("potts")
    shallow = sweep.critical("s.zarr", L=[6, 8])
    assert (shallow.transition, has_no_limits(shallow)) == ("undecided", True)


def test_a_weak_first_order_transition_is_not_taken_for_a_continuous_one(run, forget):
    model = {"name": "potts", "q": 5, "update": "swendsen-wang"}
    run(model, {"beta": [1.15, 1.17], "L": [8, 12, 16], "seeds": 1}, "s.zarr", sweeps=3e4)
    for _ in "known", "unknown":
        found = sweep.critical("s.zarr")
        assert found.transition in ("first_order", "undecided")
        assert found.nu_c.isnull()
        assert found.latent_heat.isnull()
        forget("potts")


def test_a_point_that_is_stuck_between_phases_says_so(run):
    model = {"name": "potts", "q": 20, "L": 32, "beta": math.log(1 + math.sqrt(20))}
    stuck = run(model, sweeps=2e3)
    assert stuck.status == "starts_disagree"
    assert "stuck between phases" in stuck.advice.item()
    slow = run({"name": "ising", "L": 128, "beta": BETA_C}, sweeps=400)
    assert slow.status != "ok"
    assert "phases" not in slow.advice.item()


@pytest.mark.parametrize("has_surface", [True, None])
def test_a_surface_leaves_the_latent_heat_open(has_surface):
    """About what twenty colours show between open edges. Their latent heat is 1.19."""
    rng, phases = np.random.default_rng(0), {}
    for L, (shift, gap, barrier) in {
        16: (1.23, 0.46, 0.3),
        24: (1.09, 0.5, 0.8),
        32: (1.02, 0.53, 1.4),
    }.items():
        noise = np.c_[np.zeros(3), 1e-4 * rng.normal(size=(3, 64))]
        phases[L] = Phases(*np.array([[1.6997 + shift / L], [gap * L**2], [barrier]]) * (1 + noise))
    lines, sites = dict.fromkeys(phases, Line()), {L: L**2 for L in phases}
    given = Sizes("L", lines, Crossed("binder"), Theory(has_surface=has_surface), False, sites)
    found = first_order(given, phases)
    assert found.kind == "first_order"
    assert abs(found.limits["beta_c"].value - 1.6997) < 3 * found.limits["beta_c"].error < 0.1
    assert "latent_heat" not in found.limits
    assert "periodic edges" in found.advice


@pytest.mark.parametrize(("betas", "side"), [([0.3, 0.33], "above"), ([0.55, 0.58], "below")])
def test_a_window_that_misses_the_transition_says_on_which_side(run, betas, side):
    run("ising", {"beta": betas, "L": [4, 6, 8], "seeds": 1}, "s.zarr", sweeps=1e5)
    found = sweep.critical("s.zarr")
    assert found.transition == "undecided"
    assert f"beta {side}" in found.beta_c_advice.item()


def test_a_fixed_beta_is_enough_but_for_the_figures(run):
    run({"name": "ising", "beta": 0.445}, {"L": [4, 8, 12], "seeds": 1}, "s.zarr", sweeps=2e5)
    assert_near(sweep.critical("s.zarr"), 0.01, beta_c=BETA_C)
    with pytest.raises(sweep.InputError, match="beta as an axis"):
        sweep.plot.fit("s.zarr")
