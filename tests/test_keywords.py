"""A wrong keyword is named in our words, whichever public function is given it."""

import inspect
import pickle

import pytest

import sweep
from sweep.execution.where import compute_on
from sweep.keywords import WHERE


def test_every_public_function_suggests_the_keyword_that_was_meant():
    tried = set()
    for package in sweep, sweep.plot, sweep.exact:
        for name in set(package.__all__) - {"accept"}:
            public = getattr(package, name)
            if not callable(public) or name.endswith("Error"):
                continue
            assert pickle.loads(pickle.dumps(public)) is public
            *_, last = parameters = inspect.signature(public).parameters.values()
            if last.kind is not last.VAR_KEYWORD or last.name == "where":
                meant = next(p.name for p in parameters if p.kind is not p.VAR_POSITIONAL)
                expected = rf"^{meant}_: {name} has no such keyword; did you mean '{meant}'\?$"
                with pytest.raises(sweep.InputError, match=expected):
                    public(**{f"{meant}_": 1})
                tried.add(name)
    assert {"run", "critical", "Model", "Workflow", "Study", "kaufman"} <= tried


def test_the_options_of_where_to_compute_count_as_keywords():
    assert tuple(inspect.signature(compute_on).parameters) == WHERE
    with pytest.raises(TypeError, match=r"worker: .* did you mean 'workers'"):
        sweep.reduce("any.zarr", worker=2)


def test_a_function_that_takes_axes_suggests_an_axis_or_a_keyword_of_its_own(run):
    run("gaussian", {"step": [2, 4]}, "walk.zarr", sweeps=100)
    for function, wrong, meant in [
        (sweep.open_arrays, "provisonal", "provisional"),
        (sweep.open_configurations, "stepp", "step"),
        (sweep.plot.result, "nmae", "name"),
    ]:
        with pytest.raises(sweep.InputError, match=f"^{wrong}: .* did you mean '{meant}'"):
            function("walk.zarr", **{wrong: 2})
