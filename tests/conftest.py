import contextlib
import gc
import itertools
import logging.handlers
import os
import shutil
import signal
import subprocess
import sys
import types
import warnings
from unittest import mock

import dask.config
import hypothesis
import pytest
from distributed import Client, LocalCluster

import sweep
from sweep.cli.main import main
from sweep.execution import sandbox
from sweep.execution.pool import QUIET
from sweep.store import groups
from sweep.study import trials
from tests import forking

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    """Python would spend a tenth of the time on looking for garbage among modules and tests."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(os, "fsync", lambda _: None)  # no test cuts the power


@pytest.fixture(autouse=True)
def _with_forked_children(request, monkeypatch):
    if not request.node.get_closest_marker("spawns"):
        forks = types.SimpleNamespace(**vars(subprocess) | {"Popen": forking.Popen})
        monkeypatch.setattr(sandbox, "subprocess", forks)


@pytest.fixture(scope="session")
def client():
    """A scheduler and a worker in this process, for tests that are not about processes."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with dask.config.set(QUIET):
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def run(client):
    """Runs a study into a new store, or into the one that is named."""
    names = (f"{k}.zarr" for k in itertools.count())

    def skip(*_):
        pass

    def run(model, grid=None, store=None, accept_code_change=False, **lengths):
        workflow = {"model": model, "grid": grid or {}, "run": lengths}
        options = {"progress": False, "accept_code_change": accept_code_change}
        # Nobody reads the plan's timings, or the Zarr groups of a store without a name.
        no_groups = mock.patch.multiple(groups, write_all=skip)
        with (
            mock.patch.object(trials, "_TIMING_SECONDS", 1e-3),
            contextlib.nullcontext() if store else no_groups,
        ):
            return sweep.run(workflow, store or next(names), client, **options)

    return run


@pytest.fixture
def long_tasks(monkeypatch):
    """A busy machine must not cut a short job in two, and so give it a second checkpoint."""
    monkeypatch.setattr("sweep.study.point_plans._SHORTEST_TASK", 60)


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    """``made_once(make, store, *arguments)`` does what ``make(store, *arguments)`` does.

    If another test of the file has made the same store already, it only copies that.
    """
    folder, made = tmp_path_factory.mktemp("made_once"), {}

    def made_once(make, store, *arguments):
        if (key := (make.__code__, *arguments)) in made:
            shutil.copytree(made[key], store)
        else:
            make(store, *arguments)
            made[key] = shutil.copytree(store, folder / str(len(made)))

    return made_once


@pytest.fixture
def overhear(monkeypatch):
    """Gives a logger, and the list that its records go to.

    `caplog` will not do: while any cluster is open, Dask raises the level of its handler.
    """

    def overhear(name):
        logger, handler = logging.getLogger(name), logging.handlers.BufferingHandler(1000)
        monkeypatch.setattr(logger, "handlers", [handler])
        monkeypatch.setattr(logger, "propagate", False)
        return logger, handler.buffer

    return overhear


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def cli(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["sweep", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return cli
