"""Array-valued series and results: their errors, and their bounded storage."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sweep
from sweep.statistics.arrays import MOST_BINS, ArrayEstimator, RunningBins
from tests.helpers import assert_agrees

PHI = 0.7


def _advance(x, p, rng, every, out):
    for k in range(len(out.first)):
        x[:] = PHI * x + np.sqrt(1 - PHI**2) * rng.normal(size=p.L)
        out.first[k], out.x[k] = x[0], x


def springs(**parts):
    """Independent Gaussian variables of unit variance, which start far from their mean of 0."""
    return sweep.Model(
        parameters={"L": int},
        start=lambda p, start, rng: np.full(p.L, 30.0 if start == "hot" else 10.0),
        advance=_advance,
        series=lambda p: {"first": sweep.Series(), "x": sweep.Series(dims={"site": p.L})},
        **parts,
    )


SQUARES = springs(
    observables=lambda s, p: {"energy": (s.x**2).mean(axis=1), "x": s.x, "x2": s.x**2},
    results={
        "energy": lambda mean, p: mean.energy,
        "x": lambda mean, p: mean.x,
        "variance": lambda mean, p: mean.x2 - mean.x**2,
        "relative": lambda mean, p: mean.x2[0] / mean.energy,
        "ends": sweep.Result(lambda mean, p: mean.x[[0, -1]], dims={"end": ["left", "right"]}),
    },
)


def test_errors_of_components_are_calibrated(run):
    found = run({"name": SQUARES}, {"L": [3, 1000], "seeds": 2}, "s.zarr", sweeps=2000)
    assert_agrees(found.sel(L=1000), energy=1)
    arrays = sweep.open_arrays("s.zarr", L=1000)
    assert (arrays.variance.dims, arrays.relative.dims) == (("site",), ())
    assert arrays.ends.sel(end="right") == arrays.x[-1]
    for z in arrays.x / arrays.x_err, (arrays.variance - 1) / arrays.variance_err:
        assert abs(np.sqrt((z**2).mean()) - 1) < 4 / np.sqrt(2 * 1000)
        assert abs(z.mean()) < 4.5 / np.sqrt(1000) + 0.07  # a variance is biased by 2τ/n
        assert stats.binom.sf(int((abs(z) > 3).sum()) - 1, 1000, 0.005) > 1e-3
    with pytest.raises(sweep.InputError, match="choose one L"):
        sweep.open_arrays("s.zarr")


def test_a_point_that_cannot_be_trusted_has_no_arrays(run):
    run({"name": springs(), "L": 3}, store="s.zarr", sweeps=60)
    assert sweep.open_arrays("s.zarr").status != "ok"
    assert sweep.open_arrays("s.zarr").x.isnull().all()
    assert sweep.open_arrays("s.zarr", provisional=True).x.notnull().all()


def test_they_extend_bit_for_bit_in_bounded_storage(run):
    model, sizes = {"name": SQUARES, "L": 200}, []
    run(model, {"seeds": 1}, "whole.zarr", sweeps=4001)
    run(model, {"seeds": 1}, "s.zarr", sweeps=300)  # so that every size includes two checkpoints
    for sweeps in 500, 1003, 4001:
        run(model, {"seeds": 1}, "s.zarr", sweeps=sweeps, checkpoint_seconds=0.01)
        sizes.append(sum(p.stat().st_size for p in Path("s.zarr").rglob("*") if p.is_file()))
    xr.testing.assert_identical(sweep.open_arrays("s.zarr"), sweep.open_arrays("whole.zarr"))
    assert sizes[-1] < 2 * sizes[0]
    (file,) = Path("s.zarr/_sweep/arrays").glob("*/*")
    file.unlink()
    with pytest.raises(sweep.DamageError, match="array results"):
        sweep.open_arrays("s.zarr")
    run(model, {"seeds": 1}, "s.zarr", sweeps=4001)
    xr.testing.assert_identical(sweep.open_arrays("s.zarr"), sweep.open_arrays("whole.zarr"))
    sweep.reduce("s.zarr", start="hot", workflow={"model": model, "run": {"sweeps": 1}})
    assert sweep.open_arrays("s.zarr").reduced_with == "start=hot"
    assert (sweep.open_arrays("s.zarr").x != sweep.open_arrays("whole.zarr").x).all()


@given(st.lists(st.integers(1, 900), min_size=1, max_size=6), st.integers(1, 3))
def test_bins_do_not_depend_on_how_samples_arrive(sizes, components):
    x = np.random.default_rng(0).normal(size=(sum(sizes), components))
    whole, split = RunningBins(), RunningBins()
    whole.add({"x": x})
    for piece in np.split(x, np.cumsum(sizes)[:-1]):
        (split := RunningBins(split.save())).add({"x": piece})
    assert np.array_equal([*whole.sums, whole.rest], [*split.sums, split.rest])
    assert sum(split.sums, split.rest) == pytest.approx(x.sum(axis=0))
    assert len(split.sums) < MOST_BINS


def test_components_that_cannot_be_trusted_are_withheld(run):
    def step(x, p, rng):
        x[0], x[1] = rng.normal(size=2)
        x[2] = np.sign(x[2]) * (1 + rng.random())  # it keeps the sign of its start

    model = sweep.Model(
        start=lambda p, start, rng: np.array([0, 0, 1.0 if start == "hot" else -1.0, 0.1]),
        step=step,
        measure=lambda x, p: (x[0], x),
        series={"first": sweep.Series(), "x": sweep.Series(dims="site")},
    )
    assert run({"name": model}, {"seeds": 2}, "s.zarr", sweeps=1000).status == "ok"
    found = sweep.open_arrays("s.zarr")
    assert found.x.isnull().values.tolist() == [False, False, True, False]
    assert found.x_err.isnull().values.tolist() == [False, False, True, True]
    assert "1 of the 4 components of x never changed" in found.advice.item()
    assert "1 of the 4 components of x are withheld, as the chains disagree" in found.advice.item()
    assert sweep.open_arrays("s.zarr", provisional=True).x.notnull().all()


def estimated(x):
    """The means of samples [chain, sample, component], and which of them are withheld."""
    chains = [RunningBins() for _ in x]
    for chain, samples in zip(chains, x, strict=True):
        chain.add({"x": samples})
    found = ArrayEstimator(chains, 0, 0.5).estimate(lambda mean: mean["x"])
    return found.value, found.error, np.any(list(found.withheld.values()), axis=0)


@pytest.mark.parametrize("chains", [1, 4, 200])
def test_sound_components_are_kept_and_doubtful_ones_are_not(chains):
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(chains, max(2000 // chains, 60), 500))
    assert not estimated(x)[2].any()
    x[..., :2] = 0
    x[0, 7, 0] = 1
    x[..., 1] = np.arange(chains)[:, None] % 2 if chains > 1 else np.arange(x.shape[1])
    assert estimated(x)[2][:2].all()


def test_a_direction_that_seldom_changes_is_not_quoted_wrongly():
    rng = np.random.default_rng(0)
    turns = (rng.random((4, 1000, 400)) < 1e-3).cumsum(axis=1) + rng.integers(2, size=(4, 1, 400))
    value, error, withheld = estimated((-1.0) ** turns + rng.normal(size=turns.shape))
    assert np.mean(abs(value) > 3 * error) > 0.05  # the control: unchecked, many are wrong
    assert np.mean((abs(value) > 3 * error) & ~withheld) < 0.02
