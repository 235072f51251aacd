"""A series' dtype never rounds its fluctuations away."""

import numpy as np
import pytest

import sweep
from sweep.models.bundle import Chain
from sweep.workflow.names import check_series


def chain(draw, way):
    def step(x, p, rng):
        x[0] = draw(rng)

    def advance(x, p, rng, every, out):
        out.x[:] = [draw(rng) for _ in out.x]

    ways = {"step": {"step": step, "measure": lambda x, p: x[0]}, "advance": {"advance": advance}}
    series = {"x": sweep.Series(dtype="float32")}
    return Chain(sweep.Model(start=lambda *_: np.zeros(1), series=series, **ways[way]), {})


@pytest.mark.parametrize("way", ["step", "advance"])
@pytest.mark.parametrize("offset", [1e7, -1e8, 1e10])
@pytest.mark.parametrize("count", [1, 100])
def test_float32_is_refused_where_it_rounds_too_much(way, offset, count):
    rounded = chain(lambda rng: offset + rng.normal(), way)
    with pytest.raises(sweep.InputError, match=r"series 'x'.*float64"):
        [rounded.sample(count) for _ in range(100 // count)]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: 4000 + rng.normal(),
        lambda rng: 1e7 + rng.integers(3),
        lambda rng: 0.1,
        lambda rng: 0.1 + 1e-16 * rng.normal(),
    ],
    ids=["fine", "exact", "constant", "conserved"],
)
def test_float32_is_kept_where_it_does_no_harm(draw):
    samples = chain(draw, "step").sample(1000)["x"]
    assert samples.dtype == np.float32
    assert samples.mean() == pytest.approx(draw(np.random.default_rng(0)), rel=1e-3)


def test_float16_is_not_offered():
    with pytest.raises(sweep.InputError, match="cannot have the dtype 'float16'"):
        check_series("x", sweep.Series(dtype="float16"))
