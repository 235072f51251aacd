"""The exact answers at extreme temperatures, and for input that has no answer."""

import pytest

import sweep
from sweep import exact

MATRIX, VALUES = [[0.9, 0.1], [0.1, 0.9]], [1, -1]


@pytest.mark.parametrize("L", [2, 3, 4])
@pytest.mark.parametrize("beta", [1e-9, 4e-5, 6e-5, 2.4, 2.6, 5])
def test_kaufman_keeps_its_digits_when_very_hot_or_cold(L, beta):
    summed = exact.enumerate_ising(L, beta)
    for name, value in exact.kaufman(L, beta).items():
        assert value == pytest.approx(summed[name], rel=1e-3, abs=0), name


def test_a_start_may_be_given_as_any_weights():
    assert exact.start_bias(MATRIX, VALUES, [3, 1]) == pytest.approx(2)
    assert exact.start_bias(MATRIX, VALUES, 0) == pytest.approx(4)


@pytest.mark.parametrize(
    ("key", "call"),
    [
        ("L", lambda: exact.kaufman(2.5, 0.4)),
        ("beta", lambda: exact.kaufman(4, -1)),
        ("matrix", lambda: exact.stationary({"a": 1})),
        ("pi", lambda: exact.detailed_balance(MATRIX, [1])),
        ("start", lambda: exact.start_bias(MATRIX, VALUES, 2)),
        ("start", lambda: exact.start_bias(MATRIX, VALUES, [0, 0])),
    ],
)
def test_bad_input_is_named(key, call):
    with pytest.raises(sweep.InputError, match=f"^{key}: "):
        call()
