"""The command line."""

import csv
import json
import os
import re
import subprocess
import sys

import pytest

import sweep
from tests.helpers import command, ising_workflow, write


def test_help_and_import_load_nothing_heavy():
    found = command("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Run, resume or extend" in found.stdout
    assert not re.search(r"\| +(numpy|numba|dask|xarray|zarr|pandas|pydantic)$", found.stderr, re.M)


def test_a_first_run_compiles_once_whatever_its_sizes(tmp_path):
    path = ising_workflow(2000, L=[4, 7, 16, 50])
    command("run", path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    assert sweep.open_results("study.zarr").status.size == 8
    assert len(list(tmp_path.glob("cache/**/*.nbc"))) == 1


def test_from_plan_to_results(cli):
    planned = cli("plan", path := ising_workflow(20_000))
    assert "chains    8 at 2 points" in planned.stdout
    assert os.listdir() == [path]

    done = command("run", path)
    assert done.returncode == 0
    assert done.stderr.startswith("model     ising\n")
    assert "\nchains    8 at 2 points\nCPU time" in done.stderr
    assert "\x1b" not in done.stderr
    assert re.search(r"0\.4 +16 +-1\.1\d+\(\d\d\) .* ok", done.stdout)
    assert cli("results", "study.zarr").stdout == done.stdout == cli("results", path).stdout
    assert cli("reduce", "study.zarr").stdout == done.stdout
    assert "0 still to run" in cli("plan", path).stdout
    assert cli("status", "study.zarr").stdout.count("100%") == 2

    energies = sweep.open_results("study.zarr").energy.values.ravel().tolist()
    text = cli("results", "study.zarr", "--csv").stdout
    assert [float(row["energy"]) for row in csv.DictReader(text.splitlines())] == energies
    assert [row["energy"] for row in json.loads(cli("results", path, "--json").stdout)] == energies


def test_a_study_without_axes(run, cli):
    run({"name": "ising", "L": 4, "beta": 0.4}, store="s.zarr", sweeps=1e4)
    for name, *options in ["status"], ["results"], ["results", "--csv"], ["reduce"]:
        assert "ok" in cli(name, "s.zarr", *options).stdout
    assert sweep.open_configurations("s.zarr").shape == (4, 2, 4, 4)
    assert sweep.open_diagnostics("s.zarr").starts_sigmas < 5


def test_a_point_without_an_estimate(cli):
    done = cli("run", ising_workflow(100, L=64), "--workers", 1)
    assert done.returncode == 3
    assert re.search(r"beta=0.4, L=64: \w+\. .* run (about|at least) [\d,]+ sweeps", done.stderr)
    hidden, shown = (cli("results", "study.zarr", "--json", *o) for o in ((), ["--provisional"]))
    assert (hidden.returncode, json.loads(hidden.stdout)[1]["energy"]) == (3, None)
    assert json.loads(shown.stdout)[1]["energy"] < -1


def test_several_workflows_fill_one_store(cli):
    narrow = write(
        "b.toml", 'model.name = "ising"\ngrid = { beta = 0.35, L = 8 }\nrun.sweeps = 2e4'
    )
    done = cli("run", ising_workflow(2e4, L=4), narrow, "--store", "s.zarr", "--workers", 1)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 4)
    assert (sweep.open_results("s.zarr").status == "not_requested").sum() == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.toml", "absent.toml: No such file"),
        ("run study.toml --workers 0", "workers"),
        ("run study.toml --workers 1 --scheduler x", "only one"),
        ("run study.toml --store ftp://x/y", "ftp:// is not supported"),
        ("run study.toml --store s3://key:secret@bucket/y", "environment variables"),
        ("results absent.zarr", "no store"),
        ("status absent.zarr", "no store"),
        ("reduce absent.zarr", "no store"),
        ("report absent.zarr", "no store"),
        ("analyze absent.txt", "No such file"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    ising_workflow(100)
    done = cli(*arguments.split())
    assert (done.returncode, os.listdir()) == (2, ["study.toml"])
    assert message in done.stderr
    assert "secret" not in done.stderr


def test_a_terminal_gets_a_bar_with_the_time_left():
    path = ising_workflow(5e7, more="measure_every = 1000\ncheckpoint_seconds = 0.1", seeds=1)
    code = "import pty, sys; pty.spawn([sys.executable, '-m', 'sweep', *sys.argv[1:]])"
    shown = subprocess.check_output(
        [sys.executable, "-c", code, "run", path],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
    ).decode()
    assert re.search(r"━.*of 2 points, \d workers?, about [\d.]+ s left", shown)
