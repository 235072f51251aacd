"""Slow transients under noise are cut or refused, and stationary series are left alone."""

import numpy as np
import pytest

import sweep
from sweep.statistics import thermalisation
from sweep.statistics.binning import bin_chain
from sweep.statistics.estimate import estimate
from tests.helpers import SIGMAS, autoregressive

REPEATS = 100


def drifting(height, seed, samples=10_000):
    return autoregressive(0.5, samples, seed) + height * np.exp(-10 * np.arange(samples) / samples)


def deviations(found):
    return np.array([one.mean / one.err for one in found if one.status == "ok"])


@pytest.mark.parametrize("height", [1, -2, 5])
def test_what_is_quoted_is_unbiased(height):
    z = deviations(sweep.analyze(drifting(height, seed)) for seed in range(REPEATS))
    assert len(z) > REPEATS / 4
    assert abs(z.mean()) < 0.5


@pytest.mark.parametrize("height", [1, 3])
def test_what_is_quoted_of_a_brief_series_is_unbiased(height):
    """600τ of white noise, in which a fit can hardly see such a transient, let alone its length."""
    transient = height * np.exp(-np.linspace(0, 10, 300))
    z = deviations(sweep.analyze(autoregressive(0, 300, k) + transient) for k in range(2 * REPEATS))
    assert len(z) > REPEATS
    assert abs(z.mean()) < 0.5


@pytest.mark.parametrize("shape", [400, (20, 20)])
def test_a_needless_precaution_costs_neither_the_status_nor_an_honest_error(shape, monkeypatch):
    series = [autoregressive(0, shape, seed) for seed in range(2 * REPEATS)]
    found = list(map(sweep.analyze, series))
    monkeypatch.setattr(thermalisation, "CHANCE_IF_BRIEF", 0)
    careless = list(map(sweep.analyze, series))
    assert sum(one.discarded for one in found) > sum(one.discarded for one in careless)
    assert len(z := deviations(found)) >= len(deviations(careless))
    assert abs(np.sqrt(np.mean(z**2)) - 1) < SIGMAS / np.sqrt(2 * len(z))


def test_a_precaution_drops_no_shorter_chain_that_disagrees(monkeypatch):
    pairs = [[autoregressive(0, 280, k), autoregressive(0, 160, k + 100) + 1] for k in range(30)]
    used = [sweep.analyze(pair).chains for pair in pairs]
    monkeypatch.setattr(thermalisation, "CHANCE_IF_BRIEF", 0)
    assert used == [sweep.analyze(pair).chains for pair in pairs]


def test_brief_chains_that_share_a_transient_as_long_as_they_are_refused():
    transient = np.exp(-np.arange(75) / 45)
    found = [sweep.analyze(autoregressive(0.5, (16, 75), k) + transient) for k in range(REPEATS)]
    assert len(deviations(found)) < REPEATS / 3


def test_without_the_cut_it_is_biased_and_refused():
    found = [sweep.analyze(drifting(1, seed), 0, provisional=True) for seed in range(20)]
    assert np.mean([one.mean / one.err for one in found]) > 2
    assert all("start still shows" in one.advice for one in found)


def test_a_transient_that_outlasts_the_first_half_is_refused():
    found = sweep.analyze(drifting(5, 0, samples=10**6))
    assert found.status == "too_short"
    assert "not thermalised" in found.advice


def test_a_power_law_is_refused():
    """Its tail is too flat to show in what an exponential's cut keeps, yet moves that by 3.6σ."""
    tail = 5 / (1 + np.linspace(0, 10, 10_000)) ** 2
    found = (sweep.analyze(autoregressive(0.5, 10_000, seed) + tail) for seed in range(REPEATS))
    assert len(deviations(found)) < REPEATS / 10


def test_a_steady_drift_is_refused():
    assert sweep.analyze(autoregressive(0.5, 10_000, 0) + np.linspace(1, 0, 10_000)).status != "ok"


def test_a_study_cuts_a_slow_transient_in_any_observable_behind_a_fast_one():
    def reduced(seed):
        fast = 50 * np.exp(-np.arange(10_000) / 5)
        columns = [autoregressive(0.5, 10_000, seed + REPEATS) + fast, drifting(1, seed) + fast]
        return estimate([bin_chain([columns], list, 10_000, 8192)], ["hot"], np.copy, "auto")

    found = [one for one in map(reduced, range(REPEATS)) if one.verdict.status == "ok"]
    assert len(found) > REPEATS / 2
    assert abs(np.mean([one.value[1] / one.error[1] for one in found])) < 0.5


@pytest.mark.parametrize("shape", [5000, (8, 1000)])
def test_stationary_series_are_left_alone(shape):
    found = [sweep.analyze(autoregressive(0.5, shape, seed)) for seed in range(2 * REPEATS)]
    z = deviations(found)
    assert len(z) >= 0.99 * len(found)
    assert abs(z.mean()) < SIGMAS / np.sqrt(len(z))
    assert np.mean([one.discarded > 0 for one in found]) < 0.06
