"""Curves through the measured β of a study with disorder, which has no histograms to reweight."""

from collections import defaultdict
from typing import Any

import numpy as np

from sweep.statistics.binning import Floats
from sweep.statistics.scaling import SPLINE_POINTS, Curve
from sweep.store.arrays import read_arrays
from sweep.store.store import Store
from sweep.study.disorder_arrays import REPLICAS


def measured_curves(store: Store) -> dict[tuple[Any, ...], dict[str, Curve]]:
    """Every result's curve, by the values of the other axes. Only `ok` points go in.

    A replica leaves out the same realizations at every β, with or without tempering.
    """
    points: dict[Any, dict[str, dict[float, Floats]]] = defaultdict(lambda: defaultdict(dict))
    for key, record in store.finished():
        point = store.manifest.point(key)
        if record.status != "ok" or record.arrays is None or "beta" not in point.along:
            continue
        others = tuple(value for name, value in point.along.items() if name != "beta")
        found = read_arrays(store.files, point, record.arrays)[REPLICAS]
        for name, replicas in zip(found.coordinates["result"], found.value, strict=True):
            if record.quotes(name) and np.isfinite(replicas).all():
                points[others][name][point.along["beta"]] = replicas
    return {
        others: {name: _curve(x) for name, x in by_result.items() if len(x) >= SPLINE_POINTS}
        for others, by_result in points.items()
    }


def _curve(by_beta: dict[float, Floats]) -> Curve:
    betas = sorted(by_beta)
    return Curve(np.array(betas), np.stack([by_beta[beta] for beta in betas], axis=1))
