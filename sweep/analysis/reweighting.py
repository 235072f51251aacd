"""Results at any β, from the runs at other β."""

import os
from typing import Annotated, Any

import numpy as np
import xarray as xr
from annotated_types import Ge

from sweep.analysis.curves import lines
from sweep.analysis.reading_jobs import find_model
from sweep.errors import InputError
from sweep.execution.where import compute_on
from sweep.statistics.scaling import error
from sweep.store import datasets
from sweep.store.store import Store
from sweep.values import Positive, axis, tidy
from sweep.workflow.definition import Source


def reweight(
    store: str | os.PathLike[str],
    beta: Any = None,
    *,
    T: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Results and their errors at other β, by multiple-histogram reweighting of the `ok` points.

    Values are NaN where the sampled energies do not support an answer. Neighbouring values share
    their samples, so their errors are strongly correlated.

    Parameters
    ----------
    store
        A path or URL.
    beta, T
        One of them: a number, a list, or a range as in a workflow.
    workflow
        Needed if the model is your own.
    **where
        ``client``, ``workers``, ``scheduler`` or ``cluster``, as for `run`.
    """
    if (beta is None) == (T is None):
        raise InputError("beta, T: give exactly one of them")
    if T is not None:
        beta = [tidy(1 / value) for value in axis("T", T, Positive)]
    betas, opened = axis("beta", beta, Annotated[float, Ge(0)]), Store.open(store)
    if opened.manifest.blocks:
        raise InputError(
            "a study with disorder cannot be reweighted: that takes a histogram of each "
            "realization, and only their means are kept; run the values of beta that you need"
        )
    with compute_on(**where) as place:
        made = lines(opened, find_model(opened, workflow), np.array(betas), place)
    found = {values: line.curves for values, line in made.items()}

    manifest = opened.manifest
    others = {name: sorted(values) for name, values in manifest.axes.items() if name != "beta"}
    axes, variables = {"beta": betas, **others}, dict[str, Any]()
    for name in manifest.results:
        if found and not any(name in by_result for by_result in found.values()):
            continue
        numbers: Any = np.full((2, *map(len, axes.values())), np.nan)
        for values, by_result in found.items():
            if curve := by_result.get(name):
                at = (
                    along.index(value) for along, value in zip(others.values(), values, strict=True)
                )
                errors = error(curve.replicas)
                numbers[:, :, *at] = np.where(np.isnan(errors), np.nan, curve.replicas[0]), errors
        variables |= datasets.result_variables(manifest, name, list(axes), numbers)
    attributes = {k: v for k, v in datasets.attributes(manifest).items() if k != "beta"}
    attributes |= datasets.choices(opened)
    return xr.Dataset(variables, datasets.coordinates(manifest, axes), attributes)
