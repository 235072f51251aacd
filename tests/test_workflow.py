"""Workflows as people write them: what is accepted, and what is refused before anything runs."""

import os
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sweep
from sweep.errors import suggestion
from tests.helpers import ROOT, write

CLEAN = """[model]
name = "ising"
lattice = "square"
[grid]
beta = [0.4, 0.5]
L = [8, 16]
start = ["cold", "hot"]
[run]
sweeps = 1000000
"""


def meaning(source):
    workflow = sweep.Workflow.load(source)
    return workflow.model, workflow.fixed, workflow.request, workflow.measure_every


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[model]", "\ufeff[model]"),
        ("\n", "\r\n"),
        ('"square"', '"Square"'),
        ('["cold", "hot"]', '["HOT", "cold", "hot"]'),
        ("1000000", "1e6"),
        ("1000000", "{ 8 = 1_000_000, 16 = 1e6, 32 = 5 }"),
        ("[0.4, 0.5]", "[0.5, 0.4, 0.50]"),
        ("[0.4, 0.5]", "{ start = 0.4, stop = 0.5, num = 2 }"),
        ("[0.4, 0.5]", "{ start = 0.5, stop = 0.4, step = 0.1 }"),
        ("beta = [0.4, 0.5]", "T = [2, 2.5]"),
        ("[8, 16]", "[16.0, 8]\nseed = [3, 2, 1, 0]"),
    ],
)
def test_ordinary_variations(old, new):
    assert meaning(write("b.toml", CLEAN.replace(old, new))) == meaning(write("a.toml", CLEAN))


def test_a_file_a_dict_and_an_object_are_alike():
    grid, run = {"beta": np.linspace(0.4, 0.5, 2), "L": range(8, 17, 8)}, {"sweeps": 10**6}
    expected = meaning(write("a.toml", CLEAN))
    assert meaning({"model": {"name": "ising"}, "grid": grid, "run": run}) == expected
    assert meaning(sweep.Workflow("ising", grid, run)) == expected
    assert sweep.Workflow.load("a.toml").store == "a.zarr"
    assert sweep.Workflow("ising", grid, run).store == "ising.zarr"


@given(st.integers(0, 999), st.integers(1, 99), st.integers(2, 40))
def test_a_range_gives_the_decimals_that_one_would_type(start, step, count):
    typed = [(start + k * step) / 1000 for k in range(count)]
    ends = {"start": typed[0], "stop": typed[-1]}
    for beta in (
        ends | {"num": count},
        ends | {"step": step / 1000},
        np.linspace(*ends.values(), count),
    ):
        workflow = sweep.Workflow("ising", {"beta": beta, "L": 4}, {"sweeps": 1})
        assert workflow.request.grid["beta"] == typed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sweeps", "sweps", "run.sweps: unknown key; did you mean 'sweeps'?"),
        ("[grid]", "[gird]", "did you mean 'grid'?"),
        ("L =", "l =", "did you mean 'L'?"),
        ('"ising"', '"isign"', "did you mean 'ising'?"),
        ('"square"', '"sqare"', "model.lattice"),
        ('"hot"', '"warm"', "grid.start"),
        ("0.4,", "-0.4,", "grid.beta: -0.4"),
        ("0.4,", "nan,", "grid.beta: nan"),
        ("0.4,", "inf,", "grid.beta: inf"),
        ("0.4,", "true,", "grid.beta"),
        ("beta = [0.4, 0.5]", "T = 0", "grid.T: 0"),
        ("beta =", "T = 2\nbeta =", "beta, T"),
        ("beta = [0.4, 0.5]", "", "beta: it is missing"),
        ("[0.4, 0.5]", "[]", "grid.beta: it has 0 values"),
        ("[0.4, 0.5]", "{ start = 0, stop = 1 }", "grid.beta: a range needs"),
        ("[0.4, 0.5]", "{ start = 0, stop = 1, step = 1e-12 }", "grid.beta: it has"),
        ("[8, 16]", "1", "grid.L: 1"),
        ("[8, 16]", "8.5", "grid.L: 8.5"),
        ("[8, 16]", "100000", "L: 100000 gives"),
        ("[8, 16]", "[8, 16]\nseeds = 1e12", "grid.seeds"),
        ("[8, 16]", "{ start = 2, stop = 999, step = 1 }\nseeds = 9999", "grid: it has"),
        ("1000000", "{ 8 = 100 }", "run.sweeps: there is no entry for L = 16"),
        ("1000000", "0", "run.sweeps: 0"),
        ("1000000", "1e15", "use measure_every = "),
        ("1000000", "10\nmeasure_every = 20", "run.measure_every"),
        ("1000000", "10\ndiscard = 10", "run.discard"),
        ("1000000", "10\nseeds = 2", "run.seeds: it belongs under [grid]"),
        ("1000000", "10\nprecision = { binder = 1 }", "run.max_sweeps"),
        ("sweeps =", "precision = { bindr = 1 }\nmax_sweeps =", "did you mean 'binder'?"),
        ("1000000", "1,000", "not valid TOML"),
    ],
)
def test_bad_input_is_refused_quickly_before_anything_is_written(cli, old, new, message):
    began = time.process_time()
    done = cli("run", write("study.toml", CLEAN.replace(old, new)))
    assert (done.returncode, done.stdout, os.listdir()) == (2, "", ["study.toml"])
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert time.process_time() - began < 30  # it has not walked through a huge grid


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"name": "markov", "matrix": [[0.5, 0.5], [0.5, 0.4]]}, "row 1 sums to 0.9"),
        (
            {"name": "markov", "matrix": [[1, 0], [1]]},
            "rows must be lists of numbers of one length",
        ),
        ({"name": "markov", "matrix": [[1]], "values": [1, 2]}, "values"),
        ({"name": "gas", "beta": 1, "particles": 9, "L": 5}, "cutoff: 3 is above half the box"),
        ({"name": "gas", "beta": 1, "particles": 9}, "L, density"),
        ({"name": "potts", "beta": 1, "L": 4, "q": 1}, "model.q"),
        ({"name": "two-spin", "p": 1.5}, "model.p"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.Workflow(model, run={"sweeps": 10})


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflows/*.toml")), ids=lambda path: path.stem)
def test_shipped_workflows_can_be_planned(path):
    assert sweep.plan(path).chains >= 2
    assert not os.listdir()


def test_names_that_differ_only_in_case_are_all_suggested():
    assert suggestion("energy", ["u", "U", "w", "u"]) == "expected one of: u, U, w"
