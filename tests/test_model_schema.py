"""Each name and type in a user's model works, or is refused before anything runs."""

import dataclasses
import os

import numpy as np
import pytest

import sweep
from sweep import Result, Series
from sweep.cli import output
from sweep.workflow import names
from tests.test_arrays import springs
from tests.test_user_models import walk


def results(*names):
    return dict.fromkeys(names, lambda mean, p: mean.x)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"results": results("x", "x_err")}, "result named 'x_err': the result 'x' needs"),
        ({"results": results("x_tau", "x")}, "result named 'x_tau'"),
        ({"results": results("advice")}, "result named 'advice'"),
        ({"results": results("a b")}, "result named 'a b'"),
        ({"parameters": {"x_err": 1}}, "axis named 'x_err'"),
        ({"parameters": {"x": 1}}, "series named 'x': an axis"),
        ({"parameters": {"lambda": 1}}, "parameter named 'lambda'"),
        ({"parameters": {"seed": 1}}, "parameter named 'seed'"),
        *(({"parameters": {n: 1}}, f"axis named '{n}'") for n in ("result", "advice", "done")),
        ({"series": ["_x"]}, "series named '_x'"),
        ({"series": {"x": "energy"}}, "must be a sweep.Series"),
        ({"series": {"x": Series(dtype="int8")}}, "'x' cannot have the dtype 'int8'"),
        ({"series": {"x": Series(dtype="real")}}, "'x' cannot have the dtype 'real'"),
        ({"series": {"x": Series(), "g": Series(dims={"r": 0})}}, "'r' needs a length"),
        ({"observables": lambda s, p: {"d": np.diff(s.x)}}, "'d' must have one real number"),
        ({"check": lambda p: p.typo}, "check: AttributeError"),
    ],
)
def test_refused_by_name(parts, message):
    model = walk(**parts)
    with pytest.raises(sweep.InputError, match=message):
        sweep.Workflow(model, dict.fromkeys(model.parameters, 1), {"sweeps": 1})


def test_awkward_names_work_in_every_output(run, capsys):
    awkward = ["tau", "lambda", "result", "done", "values", "items", "keys", "level", "chains"]
    model = walk(
        parameters={"self": int},
        series=awkward,
        measure=lambda x, p: x[0] + np.arange(len(awkward)),
        observables=lambda series, p: series,
    )
    found = run(model, {"self": 7, "seeds": 1}, "s.zarr", sweeps=2000)
    for k, name in enumerate(awkward):
        assert abs(found[name] - k - 0.5) < 4 * found[f"{name}_err"]
    output.show_results(found)
    output.show_progress("s.zarr")
    assert " ".join(awkward) in " ".join(capsys.readouterr().out.split())
    # The schema knows every name that the outputs have besides the user's.
    datasets = sweep.open_series, sweep.open_diagnostics, sweep.open_progress, sweep.open_results
    used = {name for opened in datasets for name in opened("s.zarr").variables}
    users = {name + suffix for name in awkward for suffix in ("", *names.SUFFIXES)}
    assert used - users - {"self"} <= names._TAKEN["axis"]


def test_a_further_beta_is_cheap():
    grid = {"beta": np.linspace(0.1, 1, 20_000), "seeds": 1}
    calls, model = [], walk(parameters={"beta": float}, results=results("y"))
    model = dataclasses.replace(model, observables=lambda s, p: calls.append(p) or s)
    sweep.Workflow(model, grid, {"sweeps": 1})
    assert len(calls) < 10


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"results": {"y": lambda m, p: m.first, "g": lambda m, p: m.typo}}, "typo"),
        ({"results": {"y": lambda m, p: m.first, "g": Result(lambda m, p: m.x, dims="L")}}, "'L'"),
        ({"observables": lambda s, p: {"e": s.x[:, 0] - s.x.mean()}}, "'e' must .* sample alone"),
        ({"start": lambda *_: os._exit(1)}, "does not start: .* ended its process"),
    ],
)
def test_slips_with_arrays_show_before_the_run(parts, message):
    with pytest.raises(sweep.InputError, match=message):
        sweep.Workflow(dataclasses.replace(springs(), **parts), {"L": 3}, {"sweeps": 1})


def oscillators(count=5, power=2):
    """Independent variables with H = Σ x²/2."""

    def step(x, p, rng):
        x[:] = rng.normal(size=len(x)) / np.sqrt(p.beta)

    return sweep.Model(
        parameters={"beta": float},
        start=lambda *_: np.zeros(count),
        step=step,
        measure=lambda x, p: (x @ x / 2, x),
        series={"H": Series(), "x": Series(dims="site")},
        observables=lambda s, p: {"x2": s.x**power, "first": s.x[:, 0] ** 2},
        hamiltonian=lambda s, p: s.H,
    )


def test_a_model_with_arrays_is_checked_reweighted_and_known(run):
    def workflow(model):
        return sweep.Workflow(model, {"beta": 1}, {"sweeps": 1})

    sweep.testing.check_model(model := oscillators(), beta=1)
    run(model, {"beta": [1, 1.5], "seeds": 1}, "s.zarr", sweeps=4000)
    found = sweep.reweight("s.zarr", 1.25, workflow=workflow(model))
    assert [name for name in found if name.startswith(("first", "x"))] == ["first", "first_err"]
    assert abs(found["first"] - 0.8) < 4 * found["first_err"] < 0.08
    with pytest.raises(sweep.InputError, match="observables have changed"):
        sweep.reduce("s.zarr", workflow=workflow(oscillators(power=4)))
    with pytest.raises(sweep.InputError, match="series x has another shape"):
        sweep.plan(workflow(oscillators(count=6)), "s.zarr", accept_code_change=True)
