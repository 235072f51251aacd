"""The other built-in models against known answers."""

import numpy as np
import pytest

import sweep
from tests.helpers import BETA_C, assert_agrees

pytestmark = pytest.mark.physics

UPDATES = ["metropolis", "random-site", "wolff", "swendsen-wang"]


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(
    ("model", "energy"),
    [
        ({"name": "potts", "q": 3, "L": 3, "beta": 1}, -1.7362579),
        ({"name": "potts", "q": 2, "L": 2, "beta": 2 * BETA_C}, -1 - 1.6970563 / 2),
        ({"name": "potts", "q": 255, "L": 4, "beta": 0}, -2 / 255),
        ({"name": "xy", "lattice": "chain", "L": 32, "beta": 1}, -0.4463900),
        ({"name": "heisenberg", "lattice": "chain", "L": 32, "beta": 1}, -0.3130353),
    ],
    ids=str,
)
def test_magnets(run, update, model, energy):
    assert_agrees(run(model | {"update": update}, sweeps=4e4), energy=energy)


@pytest.mark.parametrize("name", ["xy", "heisenberg"])
def test_local_and_cluster_updates_agree_on_an_open_square(run, name):
    model = {"name": name, "L": 4, "beta": 1.2, "boundary": "open"}
    found = run(model, {"update": UPDATES}, sweeps=4e4)
    best = found.sel(update="wolff")
    for result in "energy", "m2":
        error = np.hypot(found[f"{result}_err"], best[f"{result}_err"])
        assert (abs(found[result] - best[result]) < 4 * error).all()


PAIR = {"name": "gas", "L": 5, "cutoff": 2.5, "tail": False, "beta": 1}


@pytest.mark.parametrize("update", ["metropolis", "static"])
def test_two_particles(run, update):
    r, dr = np.linspace(0.5, 2.5, 200_001, retstep=True)
    weight = np.exp(-4 * (r**-12 - r**-6)) * 4 * np.pi * r**2 * dr
    virial = weight @ (48 * r**-12 - 24 * r**-6) / (weight.sum() + 125 - 4 / 3 * np.pi * 2.5**3)
    found = run(PAIR | {"particles": 2, "update": update}, sweeps=1e5)
    assert_agrees(found, energy=-0.0649251, pressure=(2 + virial / 3) / 125)


def test_static_samples_are_never_counted_without_their_weights(run):
    run(PAIR | {"update": "static"}, {"particles": 2}, "s.zarr", sweeps=5000)
    with pytest.raises(sweep.InputError, match="only with their weights"):
        sweep.histogram("s.zarr", "U")
    with pytest.raises(sweep.InputError, match="only with their weights"):
        sweep.derive("s.zarr", observables=lambda series, p: {"bound": series.U < -0.5})
    assert "histogram of" not in sweep.report("s.zarr").read_text(encoding="utf-8")


def test_static_sampling_fails_with_many_particles(run):
    found = run(PAIR | {"update": "static"}, {"particles": [12, 20, 32, 64]}, sweeps=5000)
    assert (found.status != "ok").all()
    assert found.energy.isnull().all()


def test_the_nist_liquid(run):
    model = {"name": "gas", "particles": 500, "T": 0.85, "density": 0.776}
    found = run(model, {"seeds": 1}, sweeps=2e4, measure_every=10)
    assert found.status == "ok"
    assert found.energy_err < 0.0015  # a temperature that is off by 1% moves the energy by 0.006
    assert abs(found.energy + 5.5121) < 3 * np.hypot(found.energy_err, 0.0005)
    assert abs(found.pressure - 0.0068) < 3 * np.hypot(found.pressure_err, 0.0018)


@pytest.mark.parametrize(
    ("step", "tau", "rate"),
    [(0.2, 163, 0.972), (1, 8.98, None), (2, 3.34, 0.729), (4, 1.93, 0.514), (6, 2.24, None)],
)
def test_gaussian(run, step, tau, rate):
    found = run({"name": "gaussian", "step": step}, sweeps=4e5)
    assert_agrees(found, ceiling=0.1, x=0, x2=0.5, x2_tau=tau)  # the smallest step is slow
    assert rate is None or found.acceptance_rate.item() == pytest.approx(rate, abs=0.002)


def test_gaussian_with_barkers_rule(run):
    found = run({"name": "gaussian", "step": 2, "acceptance": "barker"}, sweeps=1e5)
    assert_agrees(found, x2=0.5)
    assert found.acceptance_rate < 0.5


@pytest.mark.parametrize("p", [0.05, 0.5, 0.9, 1])
def test_two_spins(run, p):
    found = run({"name": "two-spin", "p": p}, sweeps=1e5)
    assert_agrees(found, s1=0, s1s2=0, s1_tau=0.5 + (1 - p) / p)


def test_two_spins_that_never_flip_give_no_estimate(run):
    found = run({"name": "two-spin", "p": 0}, sweeps=1000)
    assert found.status not in ("ok", "constant")
    assert found.s1.isnull()


def test_dice(run):
    found = run({"name": "markov", "matrix": [[1 / 6] * 6] * 6, "values": range(1, 7)}, sweeps=5e4)
    assert_agrees(found, f=3.5, f_tau=0.5)


def test_a_chain_has_its_exact_tau_and_start_bias(run):
    matrix, values = [[0.9, 0.1, 0], [0, 0.7, 0.3], [0.2, 0.1, 0.7]], [0, 1, 5]
    model, mean = (
        {"name": "markov", "matrix": matrix, "values": values},
        sweep.exact.stationary(matrix) @ values,
    )
    assert_agrees(run(model, sweeps=1e5), f=mean, f_tau=sweep.exact.tau_int(matrix, values))

    run(model, {"seeds": 600, "start": [0, "equilibrium"]}, store="s.zarr", sweeps=30)
    excess = 30 * (sweep.open_series("s.zarr").f.mean("sample").load() - mean)
    for start, bias in {"0": sweep.exact.start_bias(matrix, values, 0), "equilibrium": 0}.items():
        found = excess.sel(start=start)
        assert abs(found.mean() - bias) < 4 * found.std() / np.sqrt(600)


def test_a_variance_that_is_lost_in_rounding_is_withheld(run):
    model = {"name": "heisenberg", "L": 3, "update": "wolff"}
    found = run(model, {"beta": [1e4, 1e8], "start": "cold"}, sweeps=1e4)
    assert_agrees(found.sel(beta=1e4), specific_heat=8 / 9)  # two modes for each spin but one
    assert found.specific_heat.sel(beta=1e8).isnull()
    assert "specific_heat is withheld, as it is lost in the rounding" in found.advice[1].item()
