"""Where reweighting gives no answer, and the free energy and entropy where it does."""

import dataclasses

import numpy as np
import pytest

import sweep
from sweep.statistics.coverage import Coverage, Run
from tests.helpers import BETA_C, SIGMAS
from tests.test_reweighting_checks import oscillators

pytestmark = pytest.mark.filterwarnings("ignore:reweighting leaves NaN")


def test_potts_gives_nothing_across_its_first_order_gap(run):
    potts = {"name": "potts", "q": 10, "update": "swendsen-wang", "L": 24}
    found = run(potts, {"beta": [1.35, 1.36, 1.48, 1.49], "seeds": 1}, "s.zarr", sweeps=8000)
    assert (found.status == "ok").all()
    with pytest.warns(UserWarning, match="at 3 of 5 points.*beta = 1.36 and 1.48 overlap too"):
        found = sweep.reweight("s.zarr", [1.355, 1.37, 1.422, 1.485, 1.5])
    assert found.specific_heat.notnull().values.tolist() == [True, False, False, True, False]
    assert "add runs at beta = 1.384, 1.408, 1.432 and 1.456" in found.advice.sel(beta=1.422).item()
    assert "add cooler runs" in found.advice.sel(beta=1.5).item()
    assert "do not reach beta = 0" in found.entropy_advice.sel(beta=1.355).item()
    assert found.entropy.isnull().all()


def test_a_frustrated_magnet_is_not_extrapolated_into_its_first_order_transition(run):
    """The fcc antiferromagnet orders near T = 1.72, into a phase that this run does not visit."""
    fcc = {"name": "ising", "lattice": "fcc", "coupling": -1, "L": 8}
    found = run(fcc, {"beta": 0.5, "seeds": 1}, "s.zarr", sweeps=2e4)
    assert found.status == "ok"
    found = sweep.reweight("s.zarr", [0.5001, 0.54])
    assert found.energy.notnull().values.tolist() == [True, False]


def test_a_vapour_is_interpolated_but_not_extrapolated_towards_its_droplet(run):
    vapour = {"name": "gas", "particles": 32, "density": 0.02}
    found = run(vapour, {"beta": [1.2, 1.3], "seeds": 1}, "s.zarr", sweeps=1e4)
    assert (found.status == "ok").all()
    found = sweep.reweight("s.zarr", [1.25, 1.34])
    assert found.energy.notnull().values.tolist() == [True, False]


@pytest.mark.parametrize(
    ("has_one_jump", "two_peaks", "reach"),
    [(True, False, np.inf), (False, False, 0.501), (False, True, 0.54)],
)
def test_a_jump_that_was_seen_does_not_rule_out_another(has_one_jump, two_peaks, reach):
    coexisting = Run(0.49, -300, 50, is_constant=False, has_two_peaks=True)
    last = Run(0.5, -400, 50, is_constant=False, has_two_peaks=two_peaks)
    coverage = Coverage([[coexisting, last]], largest_jump=1000, has_one_jump=has_one_jump)
    assert coverage.reaches()[0][1] == reach


@pytest.mark.parametrize(("transition", "given"), [("continuous", True), ("first_order", False)])
def test_a_declared_transition_says_whether_to_extrapolate(run, transition, given):
    model = dataclasses.replace(oscillators(), transition=transition)
    run(model, {"beta": 1, "seeds": 1}, "s.zarr", sweeps=5000)
    workflow = sweep.Workflow(model, {"beta": 1}, {"sweeps": 1})
    found = sweep.reweight("s.zarr", [1, 1.05], workflow=workflow).squeeze()
    assert found.H.notnull().values.tolist() == [True, given]


@pytest.mark.parametrize(
    ("crystal", "beta", "entropy"),
    [
        ({"L": 4}, BETA_C, 0.2801700),
        ({"L": 2, "lattice": "kagome", "coupling": -1}, 1.5, 0.5121946),
        ({"L": 3, "lattice": "triangular", "coupling": -1}, 6, 0.4152966),
    ],
)
def test_the_entropy_agrees_with_enumeration(run, crystal, beta, entropy):
    run({"name": "ising", **crystal}, {"beta": [0, 0.3, 0.7, 1.2, 6]}, "s.zarr", sweeps=2e4)
    betas = [0, 0.1, beta, 6.3]
    found = sweep.reweight("s.zarr", betas)
    assert abs(found.entropy[2] - entropy) < SIGMAS * found.entropy_err[2] < 0.005
    assert found.entropy[0] == pytest.approx(np.log(2))
    for at in betas[1:]:
        exact, point = sweep.exact.enumerate_ising(beta=at, **crystal), found.sel(beta=at)
        assert abs(point.entropy - exact["entropy"]) < SIGMAS * point.entropy_err
        free_energy = exact["energy"] - exact["entropy"] / at
        assert abs(point.free_energy - free_energy) < SIGMAS * point.free_energy_err


@pytest.mark.parametrize(
    ("model", "log_z"),
    [
        ({"name": "potts", "q": 3}, np.log(np.e + 2)),
        ({"name": "xy"}, np.log(2 * np.pi * np.i0(1))),
        ({"name": "heisenberg"}, np.log(4 * np.pi * np.sinh(1))),
    ],
)
def test_the_free_energy_of_a_long_chain(run, model, log_z):
    grid = {"beta": [0, 0.5, 1], "seeds": 1}
    run({"lattice": "chain", "L": 32, **model}, grid, "s.zarr", sweeps=1e4)
    found = sweep.reweight("s.zarr", T=1)
    assert abs(found.free_energy + log_z) < SIGMAS * found.free_energy_err < 0.02


def test_the_advice_connects_the_runs_to_zero(run):
    ising = {"name": "ising", "L": 16}
    run(ising, {"beta": 0.3}, "s.zarr", sweeps=1e4)
    advice = sweep.reweight("s.zarr", 0.3).entropy_advice.item()
    assert "add 5 runs, evenly spaced from beta = 0 to 0.24" in advice
    run(ising, {"beta": np.linspace(0, 0.24, 5)}, "s.zarr", sweeps=1e4)
    found = sweep.reweight("s.zarr", 0.3)
    assert found.entropy_advice.item() == ""
    # Onsager's solution; at this size the correction is far below the error.
    assert abs(found.free_energy + 0.7905590 / 0.3) < SIGMAS * found.free_energy_err


def test_a_model_of_ones_own_must_declare_its_states(run):
    def advance(state, p, rng, every, out):
        out.H[:] = rng.binomial(20, 1 / (1 + np.exp(p.beta)), len(out.H))

    def reweighted(**declared):
        model = dataclasses.replace(two_levels, **declared)
        workflow = sweep.Workflow(model, {"beta": 1}, {"sweeps": 1})
        return sweep.reweight("s.zarr", 0.8, workflow=workflow).squeeze()

    two_levels = oscillators(advance=advance)
    run(two_levels, {"beta": [0, 1], "seeds": 1}, "s.zarr", sweeps=5000)
    found = reweighted(sites=lambda p: 20, log_states=lambda p: np.log(2))
    exact = -np.log(1 + np.exp(-0.8)) / 0.8
    assert abs(found.free_energy - exact) < SIGMAS * found.free_energy_err < 0.01
    found = reweighted()
    assert found.H.notnull()
    assert found.free_energy.isnull()
    assert "does not declare" in found.entropy_advice.item()
