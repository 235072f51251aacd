"""Checks for a model of your own."""

import pickle
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.models.bundle import Chain, Samples
from sweep.models.protocol import Model
from sweep.store.encoding import pack, unpack
from sweep.study.reweighting_check import Probe, verify
from sweep.study.thermal import Thermal
from sweep.threads import one_blas_thread
from sweep.workflow.definition import Workflow
from sweep.workflow.rehearsal import can_reweight
from sweep.workflow.user_models import is_built_in, pickled


@one_blas_thread()
def check_model(
    model: Model, parameters: dict[str, Any] | None = None, samples: int = 24, **values: Any
) -> None:
    """Raise `AssertionError` unless the model replays and resumes exactly at one point.

    If it has a `hamiltonian`, short runs at two β also test whether reweighting holds.

    Parameters
    ----------
    model
        The model.
    parameters, **values
        The point, as a dict or by name: ``check_model(model, beta=0.4, L=8)``.
    samples
        The length of the chains that are compared.
    """
    point, grid = {**(parameters or {}), **values}, {"realizations": 1} if model.disorder else {}
    workflow = Workflow({"name": model, **point}, grid, {"sweeps": samples, "measure_every": 1})
    for start in workflow.request.starts:
        _check_start(model, workflow.fixed, start, samples)
    p = Chain(model, workflow.fixed, 0, workflow.request.starts[0]).p  # with any realization
    if can_reweight(model, p):
        _check_reweighting(Thermal(model, p), Probe(workflow.request.starts))


def _check_reweighting(thermal: Thermal, probe: Probe) -> None:
    run = probe.run(thermal, thermal.p.beta, thermal.observables_of(thermal.results))
    try:
        tested = verify(thermal, thermal.results, [run] if run else [], probe)
    except InputError as error:
        raise AssertionError(str(error)) from None
    if not tested:
        warnings.warn(
            "the hamiltonian was not tested, because short runs tell too little at this point; "
            "try a smaller or hotter system",
            stacklevel=4,
        )


def _check_start(model: Model, point: dict[str, Any], start: str, samples: int) -> None:
    def chain(seed: int = 0, saved: Any = None, version: Model = model) -> Chain:
        return Chain(version, point, seed, start, saved)

    expected = chain().sample(samples)

    def require(run: Callable[[], Samples], part: slice, problem: str) -> None:
        for name, found in run().items():
            if not np.array_equal(found, expected[name][part]):
                raise AssertionError(f"from the {start} start, {name} {problem}")

    require(
        lambda: chain().sample(samples),
        slice(None),
        "does not replay: take every random number from rng, and keep nothing between chains",
    )
    for cut in 1, samples // 2:
        (first := chain()).sample(cut)
        saved = unpack(pack(first.save()))
        chain(seed=1).sample(3)  # disturbs whatever the model keeps outside its state
        require(
            partial(chain(saved=saved).sample, samples - cut),
            slice(cut, None),
            "does not resume: all that a chain remembers must be in the arrays that start returns",
        )
    shipped = model if is_built_in(model) else pickle.loads(pickled(model))
    require(lambda: chain(version=shipped).sample(samples), slice(None), "differs on a worker")

    (stepped := chain()).sample(samples)
    fresh = chain()
    if all(map(np.array_equal, fresh.arrays, stepped.arrays)) and not any(
        np.ptp(x) for x in expected.values()
    ):
        warnings.warn(
            f"from the {start} start nothing changed; step must change the state in place",
            stacklevel=4,
        )
