"""Averages over realizations: their values, their errors, and the tests of equilibrium."""

import numpy as np
import pytest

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
