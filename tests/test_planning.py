"""A plan's sizes are those of the real store, it stays small, and its advice can be followed."""

import re
import tomllib
import tracemalloc
from pathlib import Path

import pytest

import sweep

WITHIN = 1.5


pytestmark = pytest.mark.usefixtures("long_tasks")


def study(name, grid, **run):
    return {"model": name, "grid": grid, "run": run}


def file_sizes(store):
    return [path.stat().st_size for path in Path(store).rglob("*") if path.is_file()]


def assert_foretold(plan, store):
    sizes = file_sizes(store)
    assert 1 / WITHIN < plan.most_store_bytes / sum(sizes) < WITHIN
    assert 1 / WITHIN < plan.most_store_files / len(sizes) < WITHIN


@pytest.mark.parametrize(
    "workflow",
    [
        study("ising", {"beta": [0.3, 1.0], "L": 8}, sweeps=5e4),
        study("ising", {"beta": 0.3, "L": 64}, sweeps=1000, snapshot_every=5),
        study({"name": "ising", "correlation_function": True}, {"beta": 0.3, "L": 32}, sweeps=99),
        study("two_spin", {"p": 0.3, "seeds": 100}, sweeps=100),
        study("gaussian", {}, precision={"x2": 1e-6}, max_sweeps=1e5),
    ],
    ids=["series", "snapshots", "arrays", "tiny chains", "an unmet precision"],
)
def test_bytes_and_files_are_foretold(workflow, client):
    plan = sweep.plan(workflow, "s.zarr")
    sweep.run(workflow, "s.zarr", client, progress=False)
    assert_foretold(plan, "s.zarr")


def test_an_extension_counts_what_is_stored_and_a_second_checkpoint(run):
    run("ising", {"beta": 0.3, "L": 512}, "s.zarr", sweeps=10)
    plan = sweep.plan(study("ising", {"beta": 0.3, "L": 512}, sweeps=20), "s.zarr")
    run("ising", {"beta": 0.3, "L": 512}, "s.zarr", sweeps=20)
    assert_foretold(plan, "s.zarr")
    assert_foretold(
        sweep.plan(study("ising", {"beta": 0.4, "L": 512, "seeds": 1}, sweeps=1), "s.zarr"),
        "s.zarr",
    )


def test_a_finished_store_of_tiny_chains_is_counted_as_it_is(run):
    for sweeps in 100, 200:
        run("two_spin", {"p": 0.3, "seeds": 40}, "s.zarr", sweeps=sweeps)
    plan = sweep.plan(study("two_spin", {"p": 0.3, "seeds": 40}, sweeps=200), "s.zarr")
    assert plan.store_files == pytest.approx(len(file_sizes("s.zarr")), rel=0.1)


def with_its_peak(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_huge_frustrated_lattice_is_checked_without_making_it():
    model = {"name": "ising", "lattice": "triangular", "coupling": -1}
    sweep.Workflow(model, {"beta": 1, "L": 6}, {"sweeps": 10})  # imports and compiles
    _, peak = with_its_peak(sweep.Workflow, model, {"beta": 1, "L": 2048}, {"sweeps": 10})
    assert peak < 2048**2


def test_a_huge_system_is_planned_without_making_it():
    sweep.plan(study("ising", {"beta": 0.3, "L": 8}, sweeps=10))  # imports and compiles
    plan, peak = with_its_peak(sweep.plan, study("ising", {"beta": 0.3, "L": 8192}, sweeps=1e6))
    spins = 8192**2
    assert peak < spins  # a byte each
    assert plan.store_bytes > 8 * 2 * spins / 8  # eight chains keep two checkpoints each
    assert plan.worker_bytes > 4 * spins


def advice(workflow, store):
    """Each piece of it, as the settings that a user would then put under [run]."""
    with pytest.raises(sweep.InputError, match="max_store_size: ") as refusal:
        sweep.plan(workflow, store)
    limit, spacing = re.search(
        'raise it to (".*?")(?:, or use (.*))?$', str(refusal.value)
    ).groups()
    return [tomllib.loads(text) for text in (f"max_store_size = {limit}", spacing) if text]


@pytest.mark.parametrize(
    ("L", "settings", "thinned"),
    [
        (8, {"sweeps": 1e9, "max_store_size": "1 GB"}, "measure_every"),
        ([8, 16], {"sweeps": 1e8, "measure_every": {8: 1, 16: 3}}, "measure_every"),
        (64, {"sweeps": 1e5, "measure_every": 7, "snapshot_every": 14}, "snapshot_every"),
        (8, {"sweeps": 1e8, "snapshot_every": 1_000_003}, None),  # no wider spacing divides it
        (8, {"sweeps": 1e8, "precision": {"energy": 1e-9}, "max_sweeps": 1e9}, None),
        (512, {"sweeps": 100, "max_store_size": "200 kB"}, None),  # configurations fill it
    ],
)
def test_all_advice_on_a_store_that_is_too_large_can_be_followed(L, settings, thinned):
    grid, settings = {"beta": 0.4, "L": L}, {"max_store_size": "10 MB"} | settings
    pieces = advice(study("ising", grid, **settings), "s.zarr")
    assert [key for piece in pieces for key in piece] == [
        "max_store_size",
        *[thinned] * bool(thinned),
    ]
    for piece in pieces:
        plan = sweep.plan(study("ising", grid, **settings | piece), "s.zarr")
        assert plan.max_store_size / 2 < plan.store_bytes <= plan.max_store_size


def test_a_store_is_not_advised_to_change_its_spacing_nor_refused_when_it_is_done(run):
    run("gaussian", {}, "s.zarr", sweeps=1e4)
    [piece] = advice(study("gaussian", {}, sweeps=1e8, max_store_size="10 MB"), "s.zarr")
    assert sweep.plan(study("gaussian", {}, sweeps=1e8, **piece), "s.zarr").unfinished == 8
    assert not sweep.plan(study("gaussian", {}, sweeps=1e4, max_store_size=1), "s.zarr").unfinished


def test_a_run_to_a_precision_stops_below_the_limit_and_goes_on_once_it_is_raised(run):
    goal = {"precision": {"x2": 1e-6}, "max_sweeps": 1e5}
    found = run("gaussian", {}, "s.zarr", max_store_size="2 MB", **goal)
    assert (found.status != "incomplete") & (found.sweeps > 0)
    assert "reached max_store_size, 2.0 MB" in found.advice.item()
    assert 2e6 / 8 < sum(file_sizes("s.zarr")) < 2e6  # a step makes it up to eight times as long
    assert run("gaussian", {}, "s.zarr", max_store_size="20 MB", **goal).sweeps == 1e5


def test_a_ladder_at_the_limit_has_results_and_stays_there_until_it_is_raised(run):
    def ladder(store, limit):
        model, grid = {"name": "ising", "L": 4}, {"beta": [0.3, 0.4], "seeds": 1}
        goal = {"precision": {"energy": 1e-6}, "max_sweeps": 1e5, "tempering": True}
        return run(model, grid, store, max_store_size=limit, **goal)

    first, again = ladder("s.zarr", "400 kB"), ladder("s.zarr", "400 kB")
    assert first.energy.notnull().all()
    assert all("max_store_size" in advice for advice in first.advice.values)
    assert (again.sweeps == first.sweeps).all()
    assert ladder("s.zarr", "1 GB").identical(ladder("whole.zarr", "1 GB"))


def test_a_wider_spacing_is_one_that_divides_that_of_the_snapshots():
    grid, every = {"beta": 0.3, "L": [4, 8], "seeds": 1}, {4: 1000, 8: 5000}
    settings = {"sweeps": 1e7, "snapshot_every": every, "max_store_size": "2 MB"}
    _, wider = advice(study("ising", grid, measure_every={4: 1, 8: 5}, **settings), "s.zarr")
    assert sweep.plan(study("ising", grid, **settings | wider), "s.zarr").store_bytes < 2e6
