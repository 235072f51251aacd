"""A `measure` that returns arrays."""

import numba
import numpy as np
import pytest

import sweep
from sweep import Series
from sweep.models.bundle import Chain


def count(x, p, rng):
    x += 1


def chain(measure, series, compile=lambda function: function, **parts):
    model = sweep.Model(
        parameters={"L": 3},
        start=lambda p, start, rng: np.arange(2.0 * p.L).reshape(2, p.L),
        step=compile(count),
        measure=compile(measure),
        series=series,
        **parts,
    )
    return Chain(model, {})


BOTH = pytest.mark.parametrize("compile", [lambda function: function, numba.njit])


@BOTH
def test_arrays_take_their_places_among_numbers(compile):
    series = {
        "first": Series(),
        "row": Series(dims="site", dtype="int32"),
        "last": Series(),
        "turned": Series(dims={"site": None, "side": ["up", "down"]}),
    }
    found = chain(lambda x, p: (x[0, 0], x[1], 7, x.T), series, compile).sample(4, every=2)
    states = np.arange(6).reshape(2, 3) + np.arange(2, 10, 2)[:, None, None]
    expected = states[:, 0, 0], states[:, 1], np.full(4, 7), states.swapaxes(1, 2)
    for name, values in zip(series, expected, strict=True):
        assert np.array_equal(found[name], values)


@BOTH
def test_a_lone_array_needs_no_tuple(compile):
    found = chain(lambda x, p: x[0], lambda p: {"g": Series(dims={"r": p.L})}, compile).sample(2)
    assert found["g"].tolist() == [[1, 2, 3], [2, 3, 4]]


@BOTH
def test_an_array_that_changes_its_shape_is_refused(compile):
    turning = chain(lambda x, p: x.T if x[0, 0] > 2 else x, {"g": Series(dims=("a", "b"))}, compile)
    assert turning.sample(2)["g"].shape == (2, 2, 3)
    with pytest.raises(sweep.InputError, match=r"shapes g \(2, 3\); it gave \(3, 2\)"):
        turning.sample(1)


def test_finding_the_lengths_leaves_the_state_alone():
    def measure_and_reset(x, p):
        measured, x[:] = x[0].copy(), 0
        return measured

    assert chain(measure_and_reset, {"g": Series(dims="r")}).sample(1)["g"].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("measure", "series", "message"),
    [
        (lambda x, p: x, {"g": Series(dims="r")}, r"g \(n,\); it gave \(2, 3\)"),
        (lambda x, p: x[0], {"g": Series(dims={"r": 4})}, r"g \(4,\); it gave \(3,\)"),
        (lambda x, p: x[0] * 1j, {"g": Series(dims="r")}, "real numbers"),
        (lambda x, p: (1, x[0]), ["e", "g"], r"needs Series\(dims"),
        (lambda x, p: (x[0], x[:, 0]), dict.fromkeys("gh", Series(dims="r")), "'r' has the length"),
    ],
)
def test_wrong_arrays_are_refused(measure, series, message):
    with pytest.raises(sweep.InputError, match=message):
        chain(measure, series).sample(1)


def test_advance_must_declare_its_lengths():
    with pytest.raises(sweep.InputError, match="must give each length"):
        chain(None, {"g": Series(dims="r")}, advance=lambda *_: None).sample(1)
