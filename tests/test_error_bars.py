"""Errors under heavy tails and in short runs, and results that are withheld alone."""

import numpy as np
import pytest

from sweep.exact import enumerate_ising
from sweep.statistics import error_bars
from sweep.statistics.binning import bin_chain
from sweep.statistics.estimate import estimate
from tests.helpers import assert_agrees, autoregressive, chain


def estimated(chains, derive=np.copy):
    """The estimate from arrays [observable, sample]."""
    binned = [bin_chain([list(x)], list, x.shape[1], 1024) for x in chains]
    return estimate(binned, [""] * len(chains), derive)


@pytest.fixture(scope="module")
def ordered():
    """Just inside the ordered phase: observables, their results, and χ from a very long run."""
    walker = chain("ising", start="cold", L=16, beta=0.47)
    walker.sample(1000)
    observed = np.array(list(walker.model.observe(walker.sample(2_400_000), walker.p).values()))
    derive = walker.model.derive(walker.p)
    index = list(walker.model.results_at(walker.p)).index("susceptibility")
    return observed, derive, index, derive(observed.mean(axis=1, keepdims=True))[index, 0]


def count_wrong(ordered, length, runs=400):
    """How many runs of two chains quote a χ that is over 3σ off."""
    observed, derive, index, truth = ordered
    pieces = observed[:, : 2 * runs * length].reshape(-1, runs, 2, length).transpose(1, 2, 0, 3)
    found = [estimated(pair, derive) for pair in pieces]
    quoted = [one for one in found if one.verdict.status == "ok" and index not in one.withheld]
    return sum(abs(one.value[index] - truth) > 3 * one.error[index] for one in quoted)


@pytest.mark.parametrize("length", [800, 3000], ids=["passing by luck", "long enough"])
def test_a_run_that_missed_the_rare_dips_does_not_mislead(ordered, length, monkeypatch):
    allowed = 12  # of 400; at the rate of 1.2% that is aimed for, 3σ above the expected count
    assert count_wrong(ordered, length) <= allowed
    monkeypatch.setattr(error_bars, "tail_widening", lambda share, _: np.ones_like(share))
    assert count_wrong(ordered, length) > allowed


@pytest.mark.parametrize(("phi", "square"), [(0, False), (0.8, False), (-0.9, False), (0.8, True)])
def test_a_light_tail_is_not_widened(phi, square, monkeypatch):
    x = autoregressive(phi, (8, 1, 5000), 0) ** (2 if square else 1)
    widened = estimated(x).error
    monkeypatch.setattr(error_bars, "tail_widening", lambda share, _: np.ones_like(share))
    assert widened == pytest.approx(estimated(x).error, rel=0.01)


def test_a_result_is_withheld_alone():
    x = np.zeros((4, 3, 20_000))
    x[:, 0] = autoregressive(0.5, (4, 20_000), 1)
    x[:, 1, [100, 15_000]] = 1
    found = estimated(x, lambda mean: np.array([*mean, np.sqrt(-1 - mean[0] ** 2)]))
    assert found.verdict.status == "ok"
    causes = {index: verdict.cause for index, verdict in found.withheld.items()}
    assert causes == {1: "events", 2: "frozen", 3: "undefined"}


def test_a_first_result_that_is_nan_leaves_the_others():
    x = autoregressive(0.5, (2, 1, 5000), 2)
    found = estimated(x, lambda mean: np.array([mean[0] * np.nan, mean[0]]))
    assert (found.verdict.status, list(found.withheld)) == ("ok", [0])
    assert estimated(x, lambda mean: mean * np.nan).verdict.cause == "undefined"


@pytest.mark.parametrize(("samples", "least", "most"), [(250, 1.2, 2**0.5), (4000, 1, 1.02)])
def test_a_short_run_inherits_a_tail_that_cancels_in_the_result(samples, least, most):
    light, other, normal = np.random.default_rng(0).normal(size=(3, samples))
    x = np.array([[other, light + normal**4, normal**4]])
    found = estimated(x, lambda mean: np.array([mean[0], mean[1] - mean[2]]))
    assert least <= found.widening[1] <= most
    assert found.widening[0] < 1.1


@pytest.mark.parametrize(
    ("name", "factor", "message"),
    [("energy", 2, "times too large"), ("binder", 100, "is too large"), ("energy", 1e-3, "σ from")],
)
def test_the_helper_refuses_errors_that_are_too_large_or_too_small(run, name, factor, message):
    found, exact = run({"name": "ising", "L": 4, "beta": 0.4}, sweeps=1e4), enumerate_ising(4, 0.4)
    expected = {key: exact[key] for key in ("energy", "binder")}
    assert_agrees(found, **expected)
    with pytest.raises(AssertionError, match=message):
        assert_agrees(found.assign({f"{name}_err": factor * found[f"{name}_err"]}), **expected)
