"""The correlation function and the structure factor, against plain sums and exact values."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

import sweep
from sweep.lattices import pairs
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.models.bundle import sample
from tests.helpers import SIGMAS, chain


def by_definition(lattice, products):
    """G and S from the matrix of sᵢ·sⱼ, one displacement and one wave vector at a time."""
    number, edges = (
        np.arange(lattice.sites).reshape(*lattice.sides, -1),
        np.array(lattice.boundaries),
    )
    G = []
    for step in np.ndindex(lattice.sides):
        found = []
        for here in np.ndindex(lattice.sides):
            wraps, there = np.divmod(np.add(here, step), lattice.sides)
            if not wraps[edges == "open"].any():
                sign = (-1) ** wraps[edges == "antiperiodic"].sum()
                found.append(sign * products[np.ix_(number[here], number[tuple(there)])])
        G.append(np.mean(found, axis=0))
    every = itertools.product(*pairs.wave_vectors(lattice).values())
    waves = (np.exp(1j * lattice.phases(q).ravel()) for q in every)
    return np.ravel(G), np.array([(w @ products @ w.conj()).real / lattice.sites for w in waves])


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("ising", {"L": 5}),
        ("ising", {"L": 3, "lattice": "kagome", "boundary": ["open", "antiperiodic"]}),
        ("potts", {"L": 2, "q": 3, "lattice": "honeycomb", "shape": [1, 2], "boundary": "open"}),
        ("heisenberg", {"L": 2, "lattice": "diamond", "boundary": "antiperiodic"}),
    ],
    ids=str,
)
def test_a_sample_matches_its_configuration_and_leaves_the_stream_alone(model, values):
    walker, plain = (
        chain(model, beta=0.3, correlation_function=x, **values) for x in (True, False)
    )
    found, lattice = walker.sample(3, 2), lattice_of(walker.p)
    assert all(np.array_equal(found[name], x) for name, x in plain.sample(3, 2).items())
    spins = walker.arrays[0].reshape(lattice.sites, -1)
    products = ((spins == spins.T) * 3 - 1) / 2 if model == "potts" else spins @ spins.T
    G, S = by_definition(lattice, products)
    sums = found["pair_sums"][-1]
    assert pairs.correlation(lattice, sums).ravel() == pytest.approx(G, abs=1e-5)
    assert pairs.structure_factor(lattice, sums).ravel() == pytest.approx(S, abs=1e-5)


def test_batches_and_bundles_change_no_bit():
    values = {"L": 2, "lattice": "diamond", "beta": 0.3, "correlation_function": True}
    whole = sample([chain("heisenberg", seed, **values) for seed in (0, 1)], 7)[1]
    alone = chain("heisenberg", 1, **values)
    parts = [alone.sample(count)["pair_sums"] for count in (1, 4, 2)]
    assert np.array_equal(np.concatenate(parts), whole["pair_sums"])


def pulls(found, name, exact):
    """Each component's distance from the exact value in errors. One without an error is exact."""
    apart, errors = found[name].values.ravel() - exact, found[f"{name}_err"].values.ravel()
    return np.abs(apart) / (errors + 1e-12)


def test_the_periodic_chain(run):
    model = {"name": "ising", "lattice": "chain", "L": 16, "beta": 0.7}
    run(model | {"correlation_function": True}, {"seeds": 2}, "s.zarr", sweeps=6000)
    found = sweep.open_arrays("s.zarr")
    assert (found.correlation[0], found.correlation_err[0], found.advice) == (1, 0, "")
    r = found.dx.values
    right, wrong = ((t**r + t ** (16 - r)) / (1 + t**16) for t in np.tanh([0.7, 0.67]))
    assert pulls(found, "correlation", right).max() < SIGMAS
    assert pulls(found, "structure_factor", np.fft.fft(right).real).max() < SIGMAS
    assert pulls(found, "correlation", wrong).max() > SIGMAS


def test_kagome_against_enumeration_and_its_report(run):
    values = {"lattice": "kagome", "L": 2, "beta": 0.6, "coupling": -1}
    model = {"name": "ising", "correlation_function": True, **values}
    run(model, {"seeds": 2}, "s.zarr", sweeps=4000, measure_every=2)
    p = chain("ising", **values).p
    i, j, kind, _ = lattice_of(p).bond_list
    spins = np.array(list(itertools.product((1, -1), repeat=12)))
    weights = np.exp(p.beta * (spins[:, i] * spins[:, j]) @ couplings_of(p)[kind])
    G, S = by_definition(lattice_of(p), (spins.T * weights) @ spins / weights.sum())
    found = sweep.open_arrays("s.zarr")
    assert found.correlation.dims == ("dx", "dy", "from_site", "to_site")
    assert pulls(found, "correlation", G).max() < SIGMAS
    assert pulls(found, "structure_factor", S).max() < SIGMAS
    page = sweep.report("s.zarr").read_text()
    for figure in "the cell and its bonds", "correlation at", "structure_factor at":
        assert f'alt="{figure}' in page
    ax = sweep.plot.structure_factor("s.zarr", Figure().subplots())
    assert ax.get_xlabel() == "$k_x$ (radians per bond length)"


def test_an_array_past_the_limit_is_refused():
    model = {"name": "ising", "L": 4096, "beta": 1, "correlation_function": True}
    with pytest.raises(sweep.InputError, match=r"correlation_function: .* the limit is"):
        sweep.Workflow(model, run={"sweeps": 100})


def test_a_users_arrays_are_drawn(run):
    def step(state, p, rng):
        state[:] = rng.normal(np.arange(6).reshape(2, 3))

    model = sweep.Model(
        start=lambda p, start, rng: np.zeros((2, 3)),
        step=step,
        measure=lambda state, p: (state.sum(), state[1], state),
        series={
            "total": sweep.Series(),
            "row": sweep.Series(dims={"column": ["a", "b", "c"]}),
            "table": sweep.Series(dims=("i", "j")),
        },
    )
    run({"name": model}, {"seeds": 1}, "s.zarr", sweeps=2000)
    ax = sweep.plot.array("s.zarr", "row", Figure().subplots())
    assert np.array_equal(ax.containers[0][0].get_ydata(), sweep.open_arrays("s.zarr").row)
    ax = sweep.plot.array("s.zarr", "table", Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("i", "j")
