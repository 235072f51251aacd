"""Reweighting on bare arrays, against densities of states that are known exactly."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom

from sweep.statistics import reweighting
from sweep.statistics.reweighting import HistogramBuilder
from sweep.statistics.scaling import error
from tests.helpers import SIGMAS


def sampled(rng, energies, log_states, beta, count):
    found = rng.choice(energies, count, p=softmax(log_states - beta * energies))
    builder = HistogramBuilder(found, 1, count)
    builder.add(found, [found])
    return builder.finish(beta, 0.5)


@pytest.mark.parametrize("spins", [100, 3000, 100_000])
def test_the_pooled_density_is_smooth_and_right(spins):
    rng, up = np.random.default_rng(0), np.arange(spins + 1)
    energies, log_states = 0.7 * up, binom.logpmf(up, spins, 0.5)
    step = 2 / np.sqrt(spins)
    runs = [sampled(rng, energies, log_states, k * step, 200_000) for k in range(3)]
    (density,) = reweighting.densities(runs)
    found = softmax(density.log_weights - 1.5 * step * density.energies, axis=1)
    exact = np.interp(density.energies, energies, softmax(log_states - 1.5 * step * energies))
    seen = density.counts > 1000
    deviations = (found[0] - exact / exact.sum())[seen] / error(found[:, seen])
    assert np.abs(deviations).max() < SIGMAS
    assert 0.6 < deviations.std() < 1.4
