"""Real runs of a model that rides in lanes: a chain never notices which others ride with it."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sweep
from sweep.models.built_in import BUILT_IN
from sweep.models.bundle import WIDTH, Chain, sample
from sweep.store.claim import Claim
from sweep.store.identities import ChainName, Company, Point
from sweep.store.store import Store
from sweep.study.advance import Advance, Course
from sweep.study.bundling import bundles
from sweep.study.context import Context
from tests.helpers import assert_same_study, chain

XY = {"name": "xy", "L": 4}
CHUNK = 2**16  # samples, in a store whose chains are longer than 2**14


@pytest.fixture
def ridden(monkeypatch):
    """The values of β in each call of the lanes kernel. At β = 0.13, it measures NaN."""
    xy, calls = BUILT_IN["xy"], []

    def advance_bundle(walkers, every):
        calls.append([walker.p.beta for walker in walkers])
        xy.advance_bundle(walkers, every)
        for walker in walkers:
            if walker.p.beta == 0.13:
                walker.out.E[-1] = np.nan

    monkeypatch.setitem(BUILT_IN, "xy", replace(xy, advance_bundle=advance_bundle))
    # No trial for the plan, so that every call comes from a job.
    monkeypatch.setattr("sweep.study.costs.sweep_seconds", lambda _, at, *__: [1e-6] * len(at))
    monkeypatch.setattr("sweep.study.footprints._try_parts", lambda *_: [])
    return calls


def assert_as_if_alone(store, beta, seeds, sweeps):
    series = sweep.open_series(store).sel(beta=beta).load()
    for seed in range(seeds):
        for start in "cold", "hot":
            found = series.sel(seed=seed, start=start).dropna("sample")
            for name, alone in chain("xy", seed, start, L=4, beta=beta).sample(sweeps).items():
                assert np.array_equal(found[name], alone), (name, seed, start)


def test_points_share_bundles(run, ridden):
    run(XY, {"beta": [0.4, 0.5, 0.6, 0.7, 0.8], "seeds": 1}, "s.zarr", sweeps=500)
    assert any(len(set(betas)) == WIDTH // 2 for betas in ridden)
    for beta in 0.4, 0.8:
        assert_as_if_alone("s.zarr", beta, 1, 500)
    energy = sweep.open_series("s.zarr").E.sel(beta=0.4, seed=0)
    assert not np.array_equal(energy.sel(start="cold"), energy.sel(start="hot"))


def test_seeds_points_and_sweeps_that_come_later(run):
    whole = {"beta": [0.4, 0.5, 0.6], "seeds": 5}
    run(XY, {"beta": [0.5], "seeds": 1}, "grown.zarr", sweeps=700)
    run(XY, {"beta": [0.6, 0.5], "seeds": 3}, "grown.zarr", sweeps=300)
    lengths = sweep.open_series("grown.zarr").E.sel(beta=0.5, start="hot").count("sample")
    assert lengths.values.tolist() == [700, 300, 300]
    for store in "grown.zarr", "at_once.zarr":
        run(XY, whole, store, sweeps=1000)
    assert_same_study("grown.zarr", "at_once.zarr")
    assert_as_if_alone("grown.zarr", 0.5, 5, 1000)


def test_one_damaged_chain_is_replayed_alone(run, ridden):
    grid = {"beta": [0.5], "seeds": 2}
    run(XY, grid, "s.zarr", sweeps=CHUNK + 100)
    chunk = Path("s.zarr/series/E/c.0.1.1.0")
    sound = chunk.read_bytes()
    chunk.write_bytes(sound[:100] + bytes(8) + sound[108:])
    with pytest.raises(sweep.DamageError, match="seed=1, start=hot"):
        sweep.open_series("s.zarr").load()
    ridden.clear()
    run(XY, grid, "s.zarr", sweeps=CHUNK + 100)
    assert {len(betas) for betas in ridden} == {1}
    assert chunk.read_bytes() == sound
    run(XY, grid, "s.zarr", sweeps=CHUNK + 200)
    assert len(ridden[-1]) == 4
    assert_as_if_alone("s.zarr", 0.5, 2, CHUNK + 200)


def test_a_damaged_checkpoint_of_a_bundle_is_made_again(run):
    grid = {"beta": [0.5], "seeds": 2}
    for sweeps in 300, 600:
        run(XY, grid, "s.zarr", sweeps=sweeps)
    (file,) = Path("s.zarr").glob("_sweep/checkpoints/*/600-*")
    content = file.read_bytes()
    file.write_bytes(content[:-40] + bytes(8) + content[-32:])  # in the last chain of four
    run(XY, grid, "s.zarr", sweeps=600)
    assert_as_if_alone("s.zarr", 0.5, 2, 600)


def test_a_repeated_task_makes_up_for_a_kill_after_its_last_checkpoint(run):
    run(XY, {"beta": [0.5], "seeds": 1}, "s.zarr", sweeps=600)
    chunk, store = Path("s.zarr/series/E/c.0.0.1.0"), Store.open("s.zarr")
    shown = chunk.read_bytes()
    chunk.unlink()
    names = store.chains(store.manifest.point((0,)))
    job = Advance(tuple(Course(name, 600, 300, checked=True) for name in names), pace=1e-6)
    with Claim(store.files) as claim:
        job.run(replace(Context.of(store, BUILT_IN["xy"]), gate=claim.gate), deadline=0)
    assert chunk.read_bytes() == shown


def test_a_failing_chain_fails_only_its_own_point(run, ridden):
    with pytest.raises(sweep.InputError, match=r"beta=0\.13.*E = NaN"):
        run(XY, {"beta": [0.13, 0.4, 0.5], "seeds": 1}, "s.zarr", sweeps=5000)
    assert set(ridden[0]) == {0.13, 0.4, 0.5}
    assert sweep.open_results("s.zarr").status.values.tolist() == ["incomplete", "ok", "ok"]
    for beta in 0.4, 0.5:
        assert_as_if_alone("s.zarr", beta, 1, 5000)


def test_a_chain_without_a_key_is_a_bundle_of_one():
    def number(walkers, every):
        for walker in walkers:
            walker.out.riders[:] = len(walkers)

    model = sweep.Model(start=lambda *_: np.zeros(1), series=["riders"], advance_bundle=number)
    found = sample([Chain(model, {}, seed) for seed in range(2)], 1)
    assert [one["riders"].item() for one in found] == [1, 1]


def test_a_model_s_key_is_not_taken_for_a_point_s_position():
    keys = {(0, 0): 0, (0, 1): None}  # the first, with its one sweep per sample, reads (0, 1) too
    points = [Point(key, "", {}, 1, 0, 1, Company(), {}, False) for key in keys]
    courses = [Course(ChainName(point, 0, "cold", ""), 10) for point in points]
    plans = {key: SimpleNamespace(lanes=lanes, pace=1e-6) for key, lanes in keys.items()}
    assert [len(job.courses) for job in bundles(courses, plans)] == [1, 1]
