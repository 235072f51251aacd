"""Whose helpers a model uses, and which edits make it another model."""

import ast
import importlib
import json
import linecache
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.models.bundle import Chain
from sweep.store import manifest
from sweep.store.store import Store
from sweep.study.same_model import sampler_fingerprint
from sweep.workflow.fingerprint import fingerprint, results_digest
from sweep.workflow.syntax import syntax
from sweep.workflow.user_models import pickled
from tests.helpers import ROOT, assert_agrees, write

MODEL = """
import numpy as np
import sweep
{constants}

def step(x, p, rng):
    x[0] = rng.random() + {term}

model = sweep.Model(
    start=lambda p, start, rng: np.zeros(1), step=step, measure=lambda x, p: x[0], series={series}
)
"""


def source(constants="", term="0", series='["x"]'):
    return MODEL.format(constants=constants, term=term, series=series)


def load(path):
    return sweep.Workflow(f"{path}:model", run={"sweeps": 1})


def offset_on_a_worker(path):
    return int(Chain(pickle.loads(pickled(load(path).model)), {}).sample(1)["x"][0])


@pytest.mark.parametrize(
    ("constants", "term", "helper"),
    [
        ("import consts", "consts.J", "consts.py"),
        ("from consts import J", "J", "consts.py"),
        ("import parts.consts", "parts.consts.J", "parts/consts.py"),
        ("import sys; sys.path.append(__file__[:-4] + 'lib'); import k", "k.J", "lib/k.py"),
    ],
)
def test_each_model_file_has_its_own_helpers(constants, term, helper):
    for folder, value in ("a", 1), ("b", 2), ("a", 3):  # the last is an edit, within a second
        Path(folder, helper).parent.mkdir(parents=True, exist_ok=True)
        write(f"{folder}/m.py", source(constants, term))
        write(f"{folder}/{helper}", f"J = {value}")
        assert offset_on_a_worker(f"{folder}/m.py") == value


def test_a_module_that_the_caller_imported_is_neither_used_nor_lost(monkeypatch):
    Path("a").mkdir()
    write("consts.py", "J = 1")
    write("a/consts.py", "J = 2")
    write("a/m.py", source("import consts", "consts.J"))
    monkeypatch.syspath_prepend(Path.cwd())
    ours = importlib.import_module("consts")
    assert offset_on_a_worker("a/m.py") == 2
    assert sys.modules.pop("consts") is ours


def test_cached_functions_and_helpers_in_a_cycle_travel():
    write("one.py", "import functools, two\n@functools.cache\ndef f(): return two.g()\nJ = 4")
    write("two.py", "import one\ndef g(): return one.J")
    write("m.py", source("import one", "one.f()"))
    assert offset_on_a_worker("m.py") == 4


def digest(text):
    write("m.py", text)
    return sampler_fingerprint(load("m.py"))


@pytest.mark.parametrize(
    ("constants", "old", "new"),
    [
        ("K = np.{}", "sin", "cos"),
        ("from fractions import Fraction; K = Fraction(1, {})", "2", "3"),
        ("K = {}", "(1, 23)", "(12, 3)"),
        ("K = {}", "[[1], [2, 3]]", "[[1, 2], [3]]"),
        ("K = {{{}}}", "'a': 1, 'b': 2", "'a': 2, 'b': 1"),
        ("from scipy import sparse; K = sparse.csr_array(np.eye(3, k={}))", "1", "-1"),
        ("import functools; K = functools.partial(pow, exp={})", "2", "3"),
        ("K = np.polynomial.Polynomial([1, {}])", "2", "3"),
        ("import enum; K = enum.Enum('K', dict(a={})).a", "2", "3"),
        ("import collections; K = collections.namedtuple('K', '{}')(1, 2)", "a b", "b a"),
        ("class K:\n    @property\n    def j(self): return {}", "2", "3"),
        ("class K:\n    def __call__(self): return {}", "2", "3"),
        ("def make(j): return lambda: j\nK = make({})", "2", "3"),
        ("def K(j={}): return j", "2", "3"),
        ("_, K = lambda: 1, lambda: {}", "2", "3"),
        ("K = lambda: lambda a: a {} 1", "+", "-"),
        ("exec('def K(a): return a {} 1')", "+", "-"),
        ("import numba; K = numba.njit(lambda a: a {} 1)", "+", "-"),
        ("import numba; K = numba.vectorize(lambda a: a {} 1)", "+", "-"),
    ],
)
def test_a_changed_constant_changes_the_digest(constants, old, new):
    before, again, after = (digest(source(constants.format(v), "K")) for v in (old, old, new))
    assert before == again
    assert before != after


def test_remarks_layout_and_unused_names_leave_the_digest_alone():
    plain = source("J = 2", "J * p.index(1)")
    edited = plain.replace("rng):\n", 'rng: object) -> None:\n    "A move."\n\n    # Add.\n')
    edited = edited.replace("+ J", "+ (\n J)").replace("J = 2", "J = 1 + 1\nindex = 5\n\n")
    assert digest(plain) == digest(edited)


def test_a_source_that_was_edited_after_its_import_is_not_trusted():
    write("m.py", source(term="1"))
    stale = load("m.py")
    assert sampler_fingerprint(stale) != digest(source(term="22"))


def test_a_notebook_cell_has_a_syntax_tree(monkeypatch):
    cell, space = "import math\ndef f(x):\n    return math.exp(x)\n", {}
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, cell.splitlines(True), "<cell>"))
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), space)
    assert syntax(space["f"].__code__) is not None


def test_the_digest_is_the_same_in_every_python():
    """Stores keep these digests, so no version of Python or of sweep may change them."""
    write("f.py", "J = [1.5, 'é']\ndef f(x, *, k=2):\n  return [f'{v:>{k}}' for v in (x[1:], J)]")
    exec(compile(Path("f.py").read_bytes(), str(Path("f.py").resolve()), "exec"), space := {})
    assert vars(fingerprint(space["f"])) == {"portable": "1df2d0f0f357531f", "compiled": ""}


def test_a_changed_constant_of_a_result_is_seen():
    def model(function):
        results = {"y": lambda mean, p: function(mean.x)}
        return sweep.Model(start=id, step=id, measure=id, series=["x"], results=results)

    assert results_digest(model(np.sin)) == results_digest(model(np.sin))
    assert results_digest(model(np.sin)) != results_digest(model(np.cos))


def test_a_file_that_the_model_reads_while_it_runs_is_seen(run):
    write("m.py", source(term=f"np.loadtxt({str(Path('J.txt').resolve())!r})"))
    write("J.txt", "1")
    run("m.py:model", {"seeds": 1}, "s.zarr", sweeps=10)
    write("J.txt", "1.0000000001")  # as another CPU might round
    sweep.plan({"model": "m.py:model", "run": {"sweeps": 20}}, "s.zarr")
    write("J.txt", "2")
    with pytest.raises(sweep.InputError, match="samples for the same seed have changed"):
        run("m.py:model", {"seeds": 1}, "s.zarr", sweeps=20)


def test_a_model_without_source_goes_on_under_another_python(run, monkeypatch):
    def made(term):
        exec(source(term=term), space := {})
        return {"model": space["model"], "run": {"sweeps": 20}}

    run(made("0")["model"], {"seeds": 1}, "s.zarr", sweeps=10)
    with pytest.raises(sweep.InputError, match="code or a constant has changed"):
        sweep.plan(made("(x[0] > 0.9999)"), "s.zarr")
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-399")
    assert sweep.plan(made("0"), "s.zarr").unfinished == 8
    with pytest.raises(sweep.InputError, match="samples for the same seed have changed"):
        sweep.plan(made("1"), "s.zarr")


def test_a_changed_dtype_is_refused_whatever_the_flag(run):
    whole = source(series="{'x': sweep.Series(dtype='int32')}").replace("random()", "integers(9)")
    write("m.py", whole)
    run("m.py:model", {"seeds": 1}, "s.zarr", sweeps=10)
    write("m.py", whole.replace("int32", "float32"))
    with pytest.raises(sweep.InputError, match="series x as int32"):
        run("m.py:model", {"seeds": 1}, "s.zarr", accept_code_change=True, sweeps=20)


def test_a_store_of_version_0_1_goes_on_with_the_same_model_only(run):
    shutil.unpack_archive(ROOT / "tests/data/format-1-own.zip", "old.zarr")
    text = (ROOT / "tests/data/own_model.py").read_text()
    study = "m.py:model", {"k": [0, 1], "seeds": 1, "start": "cold"}, "old.zarr"
    write("m.py", text.replace("+ p.k", "+ p.k + (x[0] > 4)"))  # rare, and only at k = 1
    with pytest.raises(sweep.InputError, match="does not replay the chain k=1"):
        run(*study, sweeps=6000, measure_every=2)
    write("m.py", text)
    assert_agrees(run(*study, sweeps=6000, measure_every=2).sel(k=1), x=2)
    assert Store.open("old.zarr").manifest.trial["chains"]


def test_a_store_of_version_0_1_with_swapped_points_is_refused():
    shutil.unpack_archive(ROOT / "tests/data/format-1.zip", "old.zarr")
    root = json.loads(Path("old.zarr/zarr.json").read_text())
    content = root["attributes"]["sweep"]
    content["axes"]["beta"].reverse()
    checked = {key: content[key] for key in content if key not in ("format", "checksum")}
    content["checksum"] = manifest.digest(checked)
    write("old.zarr/zarr.json", json.dumps(root))
    workflow = sweep.Workflow("ising", {"beta": 0.4, "L": 4}, {"sweeps": 20_000})
    with pytest.raises(sweep.InputError, match="holds another's samples"):
        sweep.plan(workflow, "old.zarr")
    with pytest.raises(sweep.InputError, match="holds another's samples"):
        sweep.reduce("old.zarr")  # which would upgrade it, after which nothing checks


PAIR = """
import numpy as np
import sweep

def step(x, p, rng):
    x[:] = rng.random(2) + [0, 5]

model = sweep.Model(
    start=lambda *_: np.zeros(2), step=step, measure=lambda x, p: (x[0], x[1]), series=["a", "b"]
)
"""


def test_series_that_change_places_keep_their_results(run):
    write("m.py", PAIR)
    run("m.py:model", {"seeds": 1}, "s.zarr", sweeps=2000)
    write("m.py", PAIR.replace("x[0], x[1]", "x[1], x[0]").replace('"a", "b"', '"b", "a"'))
    assert_agrees(sweep.reduce("s.zarr", workflow=load("m.py")), a=0.5, b=5.5)


def test_a_store_is_not_read_by_a_model_that_measures_something_else(run):
    write("m.py", PAIR)
    run("m.py:model", {"seeds": 1}, "s.zarr", sweeps=2000)
    halved = PAIR.replace("x[1]),", "x[1] / 2),")
    write("m.py", halved.replace('"b"]', '"b"], results={"b": lambda mean, p: 2 * mean.b}'))
    with pytest.raises(sweep.InputError, match="samples for the same seed are not the store's"):
        sweep.reduce("s.zarr", workflow=load("m.py"))


def test_sums_over_disorder_are_not_read_as_those_of_other_observables(run):
    def disordered(power):
        observables = f"observables=lambda s, p: dict(y=s.x**{power})"
        return source(series=f'["x"], disorder=lambda p, rng: rng.random(1), {observables}')

    write("m.py", disordered(2))
    run("m.py:model", {"realizations": 2}, "s.zarr", sweeps=100)
    write("m.py", disordered(4))
    workflow = sweep.Workflow("m.py:model", {"realizations": 2}, {"sweeps": 100})
    with pytest.raises(sweep.InputError, match="observables have changed"):
        sweep.reduce("s.zarr", workflow=workflow)
