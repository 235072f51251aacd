"""The coordinates that an array result takes from its `dims`."""

import pytest

import sweep
from sweep.models.bundle import Chain
from sweep.statistics.arrays import RunningBins
from sweep.study.array_results import array_results


def reduced(dims, result_dims=()):
    def step(x, p, rng):
        x[:] = rng.normal(size=x.shape)

    model = sweep.Model(
        start=lambda p, start, rng: rng.normal(size=(2, 3)),
        step=step,
        measure=lambda x, p: (x.sum(), x),
        series={"total": sweep.Series(), "x": sweep.Series(dims=dims)},
        results={"x": sweep.Result(lambda mean, p: mean.x, dims=result_dims)},
    )
    chain, bins = Chain(model, {}), RunningBins()
    bins.add(chain.sample(256))
    found = array_results(model, chain.p, [bins], 0, 0.5)["x"]
    return {name: along.tolist() for name, along in found.coordinates.items()}


def test_a_length_may_be_left_open_beside_given_coordinates():
    expected = {"side": ["left", "right"], "r": [0, 1, 2]}
    assert reduced({"side": ["left", "right"], "r": None}) == expected


@pytest.mark.parametrize("dims", ["a", ["a", "b", "c"], {"a": 2, "b": 4}])
def test_dims_that_do_not_fit_a_result_are_refused(dims):
    with pytest.raises(sweep.InputError, match="does not fit its dims"):
        reduced(["side", "r"], dims)
