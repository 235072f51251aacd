"""A crash or a hang in the parts of a user's model that the client runs ends in a message."""

import pytest

import sweep
from sweep.workflow import model_files, points
from tests.helpers import write

MODEL = """
import os, signal, time
import numpy as np
import sweep

def reach(part):
    if part == {part!r}:
        {act}

def check(p):
    reach(f"check {{p.k}}")

def observables(series, p):
    reach("observables")
    return dict(series)

def result(mean, p):
    reach("results")
    return mean.x

def hamiltonian(series, p):
    reach("hamiltonian")
    return series.x

reach("import")
model = sweep.Model(
    parameters={{"k": int, "beta": 1.0}},
    start=lambda p, start, rng: np.zeros(1),
    step=lambda x, p, rng: None,
    measure=lambda x, p: x[0],
    series="x",
    check=check,
    observables=observables,
    hamiltonian=hamiltonian,
    results={{"mean": result}},
)
"""
NAMED = {
    "import": "model.name: importing m.py",
    "check 0": "the model's check",
    "check 1": "the model's check, observables or results",
    "observables": "the model's check, observables or results",
    "results": "the model's check, observables or results",
    "hamiltonian": "the model's hamiltonian",
}


def workflow(part, act):
    write("m.py", MODEL.format(part=part, act=act))
    return sweep.Workflow("m.py:model", {"k": [0, 1]}, {"sweeps": 100})


@pytest.mark.parametrize("part", NAMED)
def test_a_crash_is_refused(part):
    with pytest.raises(sweep.InputError, match=f"^{NAMED[part]}: .*Segmentation fault"):
        workflow(part, "signal.raise_signal(signal.SIGSEGV)")


@pytest.mark.parametrize(
    ("part", "module", "limit"),
    [("import", model_files, "IMPORT_SECONDS"), ("results", points, "CALL_SECONDS")],
)
def test_a_hang_is_refused(part, module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 0.3)
    with pytest.raises(sweep.InputError, match=r"^(model.name|the model's).*has not returned"):
        workflow(part, "time.sleep(1000)")


def test_a_file_that_loads_itself_is_refused():
    with pytest.raises(sweep.InputError, match="loads itself"):
        workflow("import", "sweep.Workflow('m.py:model')")


def test_what_the_file_prints_is_shown_once(capfd):
    assert workflow("import", "print('hello'); os.write(2, b'there')").results.keys() == {"mean"}
    assert sorted(capfd.readouterr().err.split()) == ["hello", "there"]


def test_a_built_in_model_starts_no_child(monkeypatch):
    monkeypatch.setattr("sweep.execution.sandbox.call", lambda *_, **__: pytest.fail("it did"))
    workflow = sweep.Workflow("ising", {"beta": 0.3, "L": 8}, {"sweeps": 100})
    assert sweep.plan(workflow).chains == 8
