"""Averages over realizations: their values, their errors, and the tests of equilibrium."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest

from sweep.statistics.disorder import Groups, unbiased
from sweep.statistics.windows import Windows
from sweep.study.disorder_results import summarise
from tests.test_glass import running

SQUARE_3 = {
    "energy": -1.1703565,
    "specific_heat": 0.2209092,
    "q2": 0.5234994,
    "q_binder": 0.7459318,
}


def run(betas, realizations, samples, **values):
    """The first block, and the windows of all of them."""
    blocks, found = [], []
    while not blocks or blocks[-1].realizations.stop < realizations:
        ensemble = running(betas, number=len(blocks), **{"disorder": "bimodal"} | values)
        windows = Windows()
        while windows.samples < samples:
            count = min(windows.room(), samples - windows.samples)
            windows.add(count, ensemble.zeros, ensemble.advance)
        blocks.append(ensemble.block)
        found.append(windows)
    return ensemble.model, blocks[0], found


def averaged(ran, realizations, discard=None, start=None):
    model, block, windows = ran
    settings = realizations, block.every, block.swap_every, discard, start
    return summarise(model, block.ladder, block.members, windows, *settings)


def rungs(betas, realizations, samples, **values):
    return averaged(run(betas, realizations, samples, **values), realizations)


def sigmas(rung, name, exact):
    k = rung.names.index(name)
    return (rung.value[k] - exact) / rung.error[k]


@pytest.fixture(scope="module")
def square():
    return run([0.3, 0.6, 1.0], 3000, 128, L=3)


def test_averages_match_those_over_all_bonds(square):
    hot, _, cold = averaged(square, 3000)
    assert (cold.status, cold.advice, cold.withheld, cold.discarded) == ("ok", "", {}, 128)
    assert all(abs(sigmas(cold, name, exact)) < 3.5 for name, exact in SQUARE_3.items())
    assert all(abs(sigmas(hot, name, SQUARE_3[name])) > 10 for name in ("energy", "q2"))
    assert np.isnan(cold.starts_agree)
    own = cold.arrays["q2"].value
    assert len(own) == 3000
    assert cold.value[cold.names.index("q2")] == pytest.approx(own.mean())
    assert cold.error[cold.names.index("q2")] == pytest.approx(own.std() / 3000**0.5, rel=0.1)
    assert cold.arrays["overlap_distribution"].value.mean() == pytest.approx(0.5)


def test_too_few_realizations_ask_for_realizations(square):
    cold = averaged(square, 10)[-1]
    assert (cold.status, cold.stuck) == ("too_short", False)
    assert np.isnan(cold.factor)
    assert "too few realizations" in cold.advice
    assert len(cold.arrays["energy"].value) == 10


def test_the_specific_heat_of_short_runs_has_no_bias(square):
    *_, windows = square
    halves = [one.between(64, 128) for one in windows]
    e, e2 = (np.concatenate([x[name][:, -1] for x in halves]) / 64 for name in ("e", "e2"))
    own = averaged(square, 3000)[-1].arrays["specific_heat"].value
    assert own == pytest.approx(9 * (e2.mean(axis=1) - e.prod(axis=1))[:3000])

    x = np.random.default_rng(1).standard_normal((20_000, 3, 4))  # 3 replicas of 4 samples
    means = np.array([x.mean(axis=2), (x**2).mean(axis=2)])

    def deviation(variances):
        return (variances.mean() - 1) / (variances.std() / variances.size**0.5)

    assert abs(deviation(unbiased(lambda m: m[1:] - m[:1] ** 2, means))) < 3.5
    assert deviation(unbiased(lambda m: m[1:] - m[:1] ** 2, means.mean(2, keepdims=True))) < -10


@pytest.mark.parametrize("count", [32, 300, 2500])
def test_errors_cover_a_skewed_spread(count):
    values, groups = np.random.default_rng(count).lognormal(size=(2000, count)), Groups()
    for part in np.array_split(values, 3, axis=1):
        groups.add(part)
    found = groups.resampled()
    assert found.value == pytest.approx(values.mean(axis=1))
    deviations = np.abs(found.value - np.exp(0.5))
    assert (deviations > 3 * found.error()[0]).mean() < 0.015
    assert np.median(found.error()[0] / found.plain_error) < 4
    if count == 32:
        assert (deviations > 3 * found.plain_error).mean() > 0.015


def test_a_short_ladder_asks_for_sweeps_and_lists_the_slowest():
    cold = rungs(np.linspace(0.5, 1.4, 16), 64, 32, L=6, lattice="cubic")[-1]
    assert (cold.status, cold.stuck) == ("too_short", False)
    assert cold.factor > 1
    trips = cold.arrays["round_trips"].value
    assert f"The slowest, with their round trips, are {trips.argmin()} (" in cold.advice


@pytest.mark.parametrize(("beta", "words"), [(1.0, "drift"), (20.0, "stay apart")])
def test_a_quench_is_not_in_equilibrium(beta, words):
    """At the lower temperature, all that could drift has done so before the first window."""
    (found,) = rungs([beta], 256, 32 if beta < 2 else 2048, L=4, lattice="cubic")
    assert found.status == "too_short"
    assert words in found.advice


def test_a_few_stuck_realizations_among_few_fail_the_run():
    """At T = 0.7, 40,000 sweeps with no ladder leave q2 too small by two of its errors."""
    model, block, (windows,) = run([1 / 0.7], 512, 20_000, L=6, lattice="cubic")

    def status(first):
        own = [
            (
                a,
                b,
                {name: x[first : first + 32] if name[0] != "_" else x for name, x in sums.items()},
            )
            for a, b, sums in windows.windows
        ]
        return averaged((model, block, [Windows({"windows": own})]), 32)[0].status

    assert sum(status(first) == "ok" for first in range(0, 512, 32)) <= 2


def test_the_gaussian_identity_catches_a_wrong_temperature():
    model, block, windows = run([0.4, 0.6], 128, 256, L=4, disorder="gaussian")
    assert averaged((model, block, windows), 128)[-1].status == "ok"
    ladder = tuple(p._replace(beta=1.3 * p.beta) for p in block.ladder)
    assert "identity" in averaged((model, replace(block, ladder=ladder), windows), 128)[-1].advice


def test_the_starts_are_compared_only_where_they_begin_apart():
    assert rungs([0.3], 256, 128, L=4, p=0.9)[0].starts_agree == 1
    (found,) = rungs([1.5], 256, 32, L=32, p=0.99)
    assert (found.status, found.starts_agree) == ("starts_disagree", 0)


def test_a_cut_moves_up_to_an_edge_and_one_start_is_not_enough(square):
    assert averaged(square, 3000, discard=50)[-1].discarded == 64
    assert "discard less" in averaged(square, 3000, discard=250)[-1].advice
    assert "two replicas" in averaged(square, 3000, start="hot")[-1].advice


def test_a_bottleneck_is_found_and_the_advised_ladder_has_none():
    glass = {"L": 6, "lattice": "cubic"}
    found = rungs([0.1, 0.15, 0.6, 0.65], 32, 128, **glass)[0]
    assert (found.status, found.stuck) == ("bottleneck", True)
    assert "between β = 0.15 and 0.6" in found.advice
    betas = tomllib.loads(found.advice.partition("In a new store, use ")[2])["beta"]
    assert (betas[0], betas[-1]) == (0.1, 0.65)
    better = rungs(betas, 64, 1024, **glass)
    assert better[0].status == "ok"
    assert all(0.15 < rung.value[-2] < 0.55 for rung in better[:-1])


def test_the_rounding_of_a_frozen_rung_is_neither_drift_nor_a_result():
    *warm, frozen = rungs([0.2, 0.5, 1, 2, 10], 200, 800, L=3, lattice="triangular")
    assert frozen.status == "ok"
    assert frozen.withheld == {"specific_heat": 0}
    assert "lost in the rounding" in frozen.advice
    assert not any(rung.withheld for rung in warm)
