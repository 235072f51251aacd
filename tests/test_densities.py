"""Reweighting on bare arrays, against densities of states that are known exactly."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom

from sweep.statistics import matching, reweighting
from sweep.statistics.coverage import WITHHELD, Coverage, summaries
from sweep.statistics.histograms import HistogramBuilder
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
    (density,) = map(reweighting.density, matching.groups(runs))
    found = softmax(density.log_weights - 1.5 * step * density.energies, axis=1)
    exact = np.interp(density.energies, energies, softmax(log_states - 1.5 * step * energies))
    seen = density.counts > 1000
    deviations = (found[0] - exact / exact.sum())[seen] / error(found[:, seen])
    assert np.abs(deviations).max() < SIGMAS
    assert 0.6 < deviations.std() < 1.4


# Two phases of width 1, at H = ±10, which are in balance at β = 0.
ENERGIES = np.linspace(-16, 16, 3201)
TWO_PHASES = np.logaddexp(-((ENERGIES - 10) ** 2) / 2, -((ENERGIES + 10) ** 2) / 2)


def mean_energy(runs, betas, **known):
    groups = matching.groups(runs)
    reaches = Coverage(summaries(groups), **known).reaches()
    return reweighting.reweight(groups, reaches, np.array(betas), 1).energy


def test_a_phase_that_only_a_distant_run_has_seen_blinds_the_gap():
    rng = np.random.default_rng(0)
    runs = [sampled(rng, ENERGIES, TWO_PHASES, beta, 20_000) for beta in (-0.7, 0.7)]
    betas = [-1, -0.68, -0.1, 0.1, 0.68, 1]
    assert np.isnan(mean_energy(runs, betas)[0]).tolist() == [0, 0, 1, 1, 0, 0]
    # The weights of the samples that were seen give no hint: alone, the run is far off.
    alone = mean_energy(runs[:1], [-0.1])
    assert alone[0] - softmax(TWO_PHASES + 0.1 * ENERGIES) @ ENERGIES > 20 * error(alone)
    assert np.isnan(mean_energy(runs[:1], [-0.1], largest_jump=20)).all()
    assert np.isnan(mean_energy(runs[:1], [-0.1], failed={0: "starts_disagree"})).all()
    assert np.isnan(mean_energy(runs[:1], [-0.1], failed={-0.5: "too_short", 0: WITHHELD})).all()


def test_runs_that_are_stuck_in_two_phases_do_not_overlap():
    rng = np.random.default_rng(0)
    runs = [
        sampled(rng, ENERGIES, -((ENERGIES - centre) ** 2) / 2, beta, 5000)
        for centre, beta in ((10, -0.01), (-10, 0.01))
    ]
    assert len(matching.groups(runs)) == 2


def test_a_weak_link_shows_in_the_errors():
    rng, betas, deviations = np.random.default_rng(0), [-0.05, 0.02], []
    exact = softmax(TWO_PHASES - np.outer(betas, ENERGIES), axis=1) @ ENERGIES
    for _ in range(60):
        runs = [sampled(rng, ENERGIES, TWO_PHASES, beta, 3000) for beta in (-0.24, 0.24)]
        found = mean_energy(runs, betas)
        if np.isfinite(found).all():
            deviations.append((found[0] - exact) / error(found))
    assert len(deviations) > 40
    assert 0.7 < np.sqrt(np.mean(np.square(deviations))) < 1.3


def test_a_variance_is_not_extrapolated_into_a_tail_that_was_missed():
    """H has the gamma distribution of shape 2, so its variance is 2/β²."""

    def with_square(run):
        return run.sums[:, :1] * np.array([np.ones_like(run.energies), run.energies**2])

    rng, energies, betas = np.random.default_rng(0), np.linspace(0.01, 60, 3000), [0.5, 0.6, 0.85]
    deviations = []
    for _ in range(40):
        run = sampled(rng, energies, np.log(energies), 1, 20_000)
        found = reweighting.reweight(
            matching.groups([run]), [(0, 9)], np.array(betas), 1, with_square
        )
        variance = found.means[0] - found.energy**2
        deviations.append((variance[0] - 2 / np.square(betas)) / error(variance))
    assert np.isnan(deviations)[:, :2].all()
    assert np.isfinite(deviations)[:, 2].sum() > 30  # not where a run met a freak
    assert np.nanmax(np.abs(deviations)) < SIGMAS


def test_a_few_well_filled_levels_do_not_reach_far():
    rng, energies = np.random.default_rng(0), np.arange(40.0)
    log_states = binom.logpmf(energies, 10_000, 0.5)
    runs = [sampled(rng, energies, log_states, 16, 100_000)]
    assert runs[0].energies.tolist() == [0, 1]
    assert np.isnan(mean_energy(runs, [9, 15])[0]).tolist() == [True, False]
    frozen = [sampled(rng, energies, log_states, 40, 1000)]
    assert np.isnan(mean_energy(frozen, [9, 40], largest_jump=0)[0]).tolist() == [True, False]
