"""The estimators, on series whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import sweep
from sweep.discard import parse_discard
from sweep.statistics.binning import BLOCK, bin_chain
from sweep.statistics.blocking import Bins
from sweep.statistics.estimate import Verdict, estimate
from sweep.statistics.jackknife import jackknife
from sweep.text import with_error
from tests.helpers import SIGMAS, autoregressive


def assert_tau(found, tau):
    assert found.status == "ok"
    assert abs(found.tau - tau) < SIGMAS * found.tau_err
    assert found.tau_err < 0.15 * tau
    assert abs(found.mean) < SIGMAS * found.err


@pytest.fixture(scope="module")
def exponential():
    return sweep.analyze(autoregressive(np.exp(-0.1), 2**22, 0))


def test_blocking_table(exponential):
    plain = [1.905, 3.546, 6.261, 10.049, 14.026, 16.900, 18.456, 19.236]
    improved = [5.188, 8.976, 13.836, 18.004, 19.773, 20.012, 20.017, 20.017]
    table = exponential.blocking.sel(level=slice(1, 8))
    noise = SIGMAS * np.sqrt(6 * np.maximum(table.bin_size, 10) / 2**22)
    assert (abs(table.plain / plain - 1) < noise).all()
    assert (abs(table.improved / improved - 1) < noise).all()
    assert_tau(exponential, 20.0167 / 2)


def test_cost_of_measuring_less_often(exponential):
    found = exponential.thinning.n_err2.sel(every=[10, 20, 30, 40])
    assert found.values == pytest.approx([21.64, 26.26, 33.14, 41.49], rel=0.05)


def test_autocorrelation(exponential):
    assert exponential.autocorrelation()[:30].values == pytest.approx(
        np.exp(-np.arange(30) / 10), abs=0.01
    )
    assert abs(exponential.autocorrelation(level=7)[2:10]).max() < 0.03


@pytest.mark.parametrize(("phi", "tau"), [(0, 0.5), (-0.9, 0.0263), (0.9, 9.5)])
def test_autoregressive(phi, tau):
    assert_tau(sweep.analyze(autoregressive(phi, 10**6, 1)), tau)


def test_a_weak_slow_mode_is_seen():
    fast, slow = autoregressive(3 / 5, 4 * 10**6, 2), autoregressive(199 / 201, 4 * 10**6, 3)
    assert_tau(sweep.analyze(np.sqrt(0.95) * fast + np.sqrt(0.05) * slow), 6.9)


def test_many_short_chains_give_the_true_error():
    found, lags = sweep.analyze(autoregressive(19 / 21, (512, 500), 4)), np.arange(1, 500)
    true = np.sqrt((1 + 2 * ((1 - lags / 500) * (19 / 21) ** lags).sum()) / (512 * 500))
    assert found.status == "ok"
    assert found.err == pytest.approx(true, rel=0.1)


def test_errors_are_calibrated():
    found = [sweep.analyze(autoregressive(0.8, 5000, seed)) for seed in range(400)]
    z = np.array([one.mean / one.err for one in found if one.status == "ok"])
    assert len(z) >= 390
    assert abs(np.sqrt(np.mean(z**2)) - 1) < 4 / np.sqrt(2 * 400)


def test_a_constant_series():
    found = sweep.analyze([0.1] * 1000)
    assert (found.status, found.mean) == ("constant", 0.1)
    assert np.isnan([found.err, found.tau]).all()


@pytest.mark.parametrize("x", [[3, 2, 1, 1], [1.0], [1, 2], autoregressive(0.99, 3000, 5)])
def test_too_short(x):
    found = sweep.analyze(x)
    assert found.status == "too_short"
    assert np.isnan(found.mean)
    assert "samples per chain" in found.advice


def test_jackknife_of_a_mean():
    pulls = jackknife(Bins.of([np.array([[1.0, 2, 3, 4]])]), np.copy, np.array([2.5]))
    assert np.sqrt(pulls.level().plain / 4) == pytest.approx(0.6455, abs=1e-4)


def test_a_transient_is_cut():
    x = autoregressive(0.5, 10**5, 6) + 30 * np.exp(-np.arange(10**5) / 300)
    assert_tau(found := sweep.analyze(x), 1.5)
    assert 1000 < found.discarded < 20_000
    assert sweep.analyze(x, discard=10).status == "too_short"


def test_one_stuck_chain_is_named():
    x = autoregressive(0.5, (8, 5000), 7)
    x[5] += 0.5
    found = sweep.analyze(x)
    assert found.status == "chains_disagree"
    assert "chain 5" in found.advice


@pytest.mark.parametrize(("sigmas", "status"), [(0, "ok"), (8, "starts_disagree")])
def test_starts_are_compared(sigmas, status):
    x = autoregressive(0.5, (4, 2, 5000), 8)
    x[:, 1] += sigmas * np.sqrt(2 * 3 / 20_000)
    labelled = xr.DataArray(x, {"start": ["cold", "hot"]}, ["seed", "start", "sample"])
    assert sweep.analyze(labelled).status == status


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-100), (-3, 1e100)])
def test_offset_and_scale_make_no_difference(offset, scale):
    x = autoregressive(0.8, 10**5, 9)
    plain, moved = sweep.analyze(x), sweep.analyze(offset + scale * x)
    assert (moved.err / scale, moved.tau) == pytest.approx((plain.err, plain.tau), rel=1e-4)


@given(st.lists(st.integers(1, 2 * BLOCK), min_size=1, max_size=8))
def test_bins_do_not_depend_on_how_samples_arrive(sizes):
    x = np.random.default_rng(0).random(sum(sizes))
    pieces = [[piece] for piece in np.split(x, np.cumsum(sizes)[:-1])]
    whole, split = (bin_chain(p, lambda c: c, len(x), 1024) for p in ([[x]], pieces))
    assert np.array_equal(whole.bins, split.bins)
    assert split.bins.sum() * split.size + split.rest[0] == pytest.approx(x.sum())
    assert split.size == 1 or np.allclose(split.recent[0], x[-BLOCK:])


def test_long_series_have_the_tables_of_short_ones():
    x = 5 + autoregressive(0.9, (3, 200_001), 10)
    found = sweep.analyze(x.astype(np.float32), 0, provisional=True).blocking
    levels = Bins.of(x[:, None]).levels()
    assert list(found.bins) == [level.bins for level in levels]
    assert found.plain.values == pytest.approx([x.plain[0] for x in levels], rel=1e-4)
    assert found.improved.values == pytest.approx([x.improved[0] for x in levels], rel=1e-4)


def test_chains_of_unequal_length():
    x = autoregressive(0.5, (2, 2000), 11)
    ragged, beyond = [x[0], list(x[1, :1500])], np.arange(2000) >= [[2000], [1500]]
    found = sweep.analyze(ragged)
    assert (found.status, found.chains) == ("ok", 2)
    assert found.mean == pytest.approx(np.concatenate(ragged).mean())
    assert sweep.analyze(np.ma.array(x, mask=beyond)) == found
    assert sweep.analyze(np.where(beyond, np.nan, x)) == found


@pytest.mark.parametrize("short", [30, 100, 105])
def test_a_chain_too_short_for_a_given_cut_is_left_out(short):
    x, y = autoregressive(0.5, (2, 3000), 15)
    found = sweep.analyze([y[:short], x], 100)
    assert (found.status, found) == ("ok", sweep.analyze(x, 100))
    with pytest.raises(sweep.InputError, match="leaves no samples"):
        sweep.analyze([y[:short], x], 3000)


@pytest.mark.parametrize(("phi", "walkers", "burn_in"), [(0.9, 64, 0), (0.2, 32, 0), (0.9, 32, 10)])
def test_steps_by_walkers_are_noticed(phi, walkers, burn_in):
    x = autoregressive(phi, (walkers, 1000), 12) + burn_in * np.exp(-np.arange(1000) / 20)
    assert sweep.analyze(x).status == "ok"
    with pytest.raises(sweep.InputError, match="transpose"):
        sweep.analyze(x.T)


@pytest.mark.parametrize("phi", [-0.9, 0, 0.9])
def test_many_short_chains_are_not_taken_for_steps(phi):
    x = autoregressive(phi, (500, 100), 13)
    x[:250] += 20 * np.exp(-np.arange(100) / 5)  # neighbours that share a start
    assert sweep.analyze(x).chains == 500


def test_a_withheld_result_has_no_number(monkeypatch):
    def withholding(*arguments):
        return replace(estimate(*arguments), withheld={0: Verdict("too_short", "events", 4)})

    monkeypatch.setattr("sweep.statistics.series.estimate", withholding)
    found = sweep.analyze(autoregressive(0.5, 5000, 14))
    assert np.isnan([found.mean, found.err]).all()
    assert (found.status, "rare events" in found.advice) == ("too_short", True)


@pytest.mark.parametrize(("given", "cut"), [(" Auto", None), ("1e3", 1000), (np.int64(0), 0)])
def test_discard(given, cut):
    assert parse_discard(given) == cut


@pytest.mark.parametrize("given", [-1, 0.5, True, "half", "inf", None])
def test_bad_discard(given):
    with pytest.raises(sweep.InputError, match="discard: expected"):
        sweep.analyze([1, 2, 3], given)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, np.nan], "sample 2 is NaN"),
        ([[1, 2, 3], [1, np.nan, 3]], "sample 1 of chain 1 is NaN"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), "sample 1 is NaN or masked"),
        ([autoregressive(0.5, 1000, 0)] * 2, "chains 0 and 1 begin with the same samples"),
        ([np.sign(autoregressive(0.9, 5000, 0))] * 2, "begin with the same samples"),
        (autoregressive(0, (1000, 4), 0), "transpose"),
        ([[1, 2], 3], "shape"),
        ([1j, 2], "real numbers"),
        ([1, 2, np.nan, 4], "sample 2 is NaN"),
        ([[1, 2], [3, np.inf]], "sample 1 of chain 1 is inf"),
        ([], "shape"),
        (["a"], "real numbers"),
        (np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_bad_series(x, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.analyze(x)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (-1.453061, 0.000123, "-1.45306(12)"),
        (1.23456, 0.0996, "1.23(10)"),
        (123.456, 1.23, "123.5(1.2)"),
        (12345, 234, "12340(230)"),
        (1.234e-7, 5.6e-9, "1.234(56)e-7"),
        (-2, np.nan, "-2"),
        (np.nan, np.nan, "-"),
    ],
)
def test_values_with_errors(value, error, text):
    assert with_error(value, error) == text
