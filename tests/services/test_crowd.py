"""More workers than the driver's soft limit on open files has room for."""

import pytest

from tests.helpers import assert_same_study, command

pytestmark = pytest.mark.services


def test_all_connect_and_the_results_are_the_same():
    from benchmarks.crowd import measure

    found = measure(workers=60, open_files=64, quiet_seconds=1)
    assert found["workers"] == 60
    assert found["that ran a task"] > 1
    assert found["open files"] > 64
    assert command("run", "study.toml", "--store", "local.zarr").returncode in (0, 3)
    assert_same_study("study.zarr", "local.zarr")
