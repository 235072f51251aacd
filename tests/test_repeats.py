"""`analyze` refuses samples that are given twice, and only those."""

import numpy as np
import pytest

import sweep
from sweep.statistics.repeats import find_repeat
from tests.helpers import autoregressive

X, Y = autoregressive(0.8, (2, 10_000), 0)
STEPS = np.arange(10_000)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([X, X[500:]], "chain 1 begins with the samples that chain 0 has from sample 500 on"),
        ([X[7001:].round(3), Y, X[:8000]], "chain 0 begins .* chain 2 has from sample 7,001 on"),
        ([np.sign(X), np.sign(X[777:])], "from sample 777 on"),
        ([X, X.round(4)], "chains 0 and 1 begin with the same samples"),
        ([X, X.round(1)], "same samples"),
        ([X[:120], X[:120].astype(np.float32)], "same samples"),
        ([np.sign(X).repeat(20)] * 2, "same samples"),
        (np.r_[X, X], "the first samples come again from sample 10,000 on"),
        (np.r_[X[:1234], X].round(), "come again from sample 1,234 on"),
        (np.tile(X[:640], 50), "come again from sample 640 on"),
        ([Y, np.r_[X, X]], "the first samples of chain 1 come again"),
    ],
    ids=range(11),
)
def test_copies_are_refused(x, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.analyze(x)


@pytest.mark.parametrize(
    "x",
    [0 * X, STEPS % 2, STEPS % 7, np.tile(X[:30], 99), np.sin(STEPS / 3), np.sin(STEPS).round()],
    ids=range(6),
)
def test_what_is_periodic_is_no_copy(x):
    assert find_repeat([x]) is None
    assert find_repeat([x, x[5:], x[:1]]) is None


@pytest.mark.parametrize("shape", [(1, 200_000), (300, 400)])
@pytest.mark.parametrize("chance", [0.001, 0.05, 0.5, 0.9, 0.99])
def test_independent_discrete_chains_are_no_copies(shape, chance):
    events = np.random.default_rng(0).random(shape) < chance
    for x in 1.0 * events, events.cumsum(axis=1) % 2, events.cumsum(axis=1) % 3:
        assert find_repeat(list(x)) is None


def test_a_shared_transient_is_no_copy():
    assert find_repeat([x + 1e6 * np.exp(-STEPS / 300) for x in (X, Y)]) is None
