"""Figures of tempering. They show every ladder, whatever its status."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sweep.errors import InputError
from sweep.plot import grid, style
from sweep.plot.study import Shown, Study, opened
from sweep.statistics.ladders import LEAST_SWAP_RATE
from sweep.store.identities import Point
from sweep.store.records import Record
from sweep.study.ladder_results import FLOW, FLOW_NAMES

_Rungs = list[tuple[Point, Record]]


def swap_rates(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """The share of swaps that are accepted, half way between each two rungs."""
    ladders, ax = list(_ladders(study := opened(study), values)), style.axes(ax)
    for rungs, places, label, colour in ladders:
        rates = [record.value[-len(FLOW_NAMES)] for _, record in rungs[:-1]]
        ax.errorbar(_between(places), rates, color=colour, label=label, **style.JOINED)
    ax.axhline(LEAST_SWAP_RATE, label="bottleneck", **style.GUIDE)
    return _labelled(study, ax, "swap rate")


def flow(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """The share of the walkers of each two rungs that last touched the hot end; and the trips."""
    ladders, ax = list(_ladders(study := opened(study), values)), style.axes(ax)
    for rungs, places, label, colour in ladders:
        shares = [study.stored(point)[FLOW].value.item() for point, _ in rungs]
        trips = f"{rungs[0][1].value[-1]:,.1f} round trips"
        label = f"{label}: {trips}" if label else trips
        ax.errorbar(_between(places), _between(shares), color=colour, label=label, **style.JOINED)
    return _labelled(study, ax, "share of walkers from the hot end")


def _ladders(study: Study, values: Mapping[str, Any]) -> Iterator[tuple[_Rungs, Any, str, Any]]:
    """Each finished ladder's rungs, their β or T, and its label and colour."""
    manifest, finished = study.manifest, dict(study.store.finished())
    if not manifest.swap_every:
        raise InputError("this study has no tempering")
    whole = study.chosen(values) | {"beta": study.axes["beta"]}
    for at, along, label, colour in grid.strands(study, whole, "beta"):
        keys = [manifest.key(at | {"beta": beta}) for beta in along]
        if rungs := [(manifest.point(key), finished[key]) for key in keys if key in finished]:
            betas = [point.along["beta"] for point, _ in rungs]
            yield rungs, study.shown("beta", betas), label, colour


def _between(values: Any) -> Any:
    """The mean of each two neighbours. Even and odd rungs differ, as their swaps take turns."""
    return np.convolve(values, [0.5, 0.5], "valid")


def _labelled(study: Study, ax: Axes, text: str) -> Axes:
    ax.set(xlabel=grid.axis_title(study, "beta"), ylabel=text, ylim=(-0.03, 1.03))
    style.legend(ax)
    return ax
