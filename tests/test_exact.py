"""The exact toolkit for transition matrices, and the acceptance rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sweep
from sweep import exact
from sweep.models.finite import two_spin_matrix

S1 = [1, -1, 1, -1]


@pytest.mark.parametrize("p", [0.1, 0.5, 1])
def test_two_spins(p):
    matrix = two_spin_matrix(p)
    assert exact.is_irreducible(matrix)
    assert exact.detailed_balance(matrix)
    assert exact.period(matrix) == (2 if p == 1 else 1)
    assert exact.stationary(matrix) == pytest.approx([0.25] * 4)
    assert exact.second_eigenvalue(matrix) == pytest.approx(max(1 - p, abs(1 - 2 * p)))
    assert exact.autocorrelation(matrix, S1, 3) == pytest.approx((1 - p) ** np.arange(4))
    assert exact.tau_int(matrix, S1) == pytest.approx(0.5 + (1 - p) / p)
    assert exact.start_bias(matrix, S1, 0) == pytest.approx((1 - p) / p)


def test_a_reducible_chain_has_no_equilibrium():
    assert not exact.is_irreducible(two_spin_matrix(0))
    with pytest.raises(sweep.InputError, match="closed classes"):
        exact.stationary(two_spin_matrix(0))


def test_a_cycle_is_stationary_without_detailed_balance():
    cycle = np.roll(np.eye(3), 1, axis=1)
    assert exact.period(cycle) == 3
    assert not exact.detailed_balance(cycle)


@given(st.integers(0, 1000), st.integers(2, 6), st.sampled_from(["metropolis", "barker"]))
def test_any_proposal_gives_detailed_balance(seed, states, acceptance):
    rng = np.random.default_rng(seed)
    pi, proposal = rng.random(states) + 0.01, rng.dirichlet(np.ones(states), states)
    matrix = exact.metropolis_matrix(pi, proposal, acceptance)
    assert exact.detailed_balance(matrix, pi)
    assert exact.stationary(matrix) == pytest.approx(pi / pi.sum())


@pytest.mark.parametrize(
    ("rule", "ratio", "chance"),
    [
        ("metropolis", 0.3, 0.3),
        ("metropolis", 2.0, 1),
        ("barker", 3.0, 0.75),
        ("barker", np.inf, 1),
        ("barker", 0.0, 0),
    ],
)
def test_accept(rule, ratio, chance):
    rng = np.random.default_rng(0)
    rate = np.mean([sweep.accept(rng, ratio, rule) for _ in range(10_000)])
    assert abs(rate - chance) <= 4 * np.sqrt(chance * (1 - chance) / 10_000)
