"""Reducing a store of many points again."""

import xarray as xr

import sweep
from sweep.analysis import reducing
from sweep.execution.where import Where


def test_many_points_share_one_pool_and_few_wait_at_a_time(run, client, monkeypatch):
    grid = {"beta": {"start": 0.1, "stop": 0.3, "num": 25}, "L": 4, "seeds": 1}
    run("ising", grid, "s.zarr", sweeps=1000)
    expected = sweep.reduce("s.zarr", discard=100)
    sweep.reduce("s.zarr", discard=200)

    pools, waiting = [], [0]
    pool, reductions, replace = Where.pool, reducing.reductions, reducing.replace_records

    def made(*arguments):
        waiting.append(waiting[-1] + len(jobs := reductions(*arguments)))
        return jobs

    def taken(*arguments):
        waiting.append(waiting[-1] - 1)
        replace(*arguments)

    monkeypatch.setattr(Where, "pool", lambda *x: pools.append(x) or pool(*x))
    monkeypatch.setattr(reducing, "reductions", made)
    monkeypatch.setattr(reducing, "replace_records", taken)
    monkeypatch.setattr(reducing, "_POINTS_AT_ONCE", 3)
    xr.testing.assert_identical(sweep.reduce("s.zarr", discard=100, client=client), expected)
    xr.testing.assert_identical(sweep.open_results("s.zarr"), expected)
    assert (len(pools), max(waiting), waiting[-1]) == (1, 6, 0)
