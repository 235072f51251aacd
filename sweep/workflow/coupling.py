"""The keys that couple a workflow's chains: tempering, and the realizations of disorder."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from annotated_types import Interval

from sweep.errors import InputError
from sweep.models.protocol import Model, Parameters
from sweep.values import Count, scalar
from sweep.workflow.grids import Grid

MAX_REALIZATIONS = 1_000_000
MAX_RUNGS = 256
DISORDER_SEEDS = 1  # with two starts, that makes the two replicas of an overlap
DISORDER_MEASURE_EVERY = 10  # more samples of one realization add little to an average over many
_SWAP_EVERY = 10
_PRECISION_REALIZATIONS = 100_000  # where a run to a precision stops adding them, by default
_Realizations = Annotated[int, Interval(ge=1, le=MAX_REALIZATIONS)]


def families(model: Model, grids: Sequence[Grid]) -> Iterator[Parameters]:
    """The hottest of each set of points that differ only in β."""
    for fixed, axes in grids:
        hottest = {name: along[:1] if name == "beta" else along for name, along in axes.items()}
        for values in itertools.product(*hottest.values()):
            yield model.at(fixed | dict(zip(hottest, values, strict=True)))


def is_disordered(model: Model, grids: Sequence[Grid]) -> bool:
    """Whether all points have disorder. It is refused if only some do."""
    if model.disorder or not model.is_disordered:
        return bool(model.disorder)
    if len(found := set(map(model.disordered_at, families(model, grids)))) > 1:
        raise InputError("grid.disorder: points without disorder need a store of their own")
    return found.pop()


def realizations(
    axes: Mapping[str, Any], settings: Mapping[str, Any], disordered: bool
) -> tuple[int, int]:
    """How many to run, and the most that a precision may take."""
    if "realizations" not in axes and "max_realizations" not in settings and not disordered:
        return 0, 0
    if not disordered:
        raise InputError("grid.realizations: the model has no disorder")
    if "realizations" not in axes:
        raise InputError("grid.realizations: it is missing; disorder needs a number of them")
    count = scalar("grid.realizations", axes["realizations"], _Realizations)
    if not settings.get("precision"):
        if "max_realizations" in settings:
            raise InputError("run.max_realizations: it needs run.precision")
        return count, count
    most = settings.get("max_realizations", max(_PRECISION_REALIZATIONS, count))
    if (most := scalar("run.max_realizations", most, _Realizations)) < count:
        raise InputError("run.max_realizations: it is less than grid.realizations")
    return count, most


def swap_every(settings: Mapping[str, Any], grids: Sequence[Grid]) -> int:
    """Sweeps between rounds of swaps; 0 without tempering."""
    if not scalar("run.tempering", settings.get("tempering", False), bool):
        if "swap_every" in settings:
            raise InputError("run.swap_every: it needs tempering = true")
        return 0
    if not all(2 <= len(grid.axes.get("beta", ())) <= MAX_RUNGS for grid in grids):
        raise InputError(f"run.tempering: it needs 2 to {MAX_RUNGS} values of beta under [grid]")
    every: int = scalar("run.swap_every", settings.get("swap_every", _SWAP_EVERY), Count)
    return every


def check_disorder(model: Model, p: Parameters, replicas: int, snapshots: bool) -> None:
    """Refuse what a disordered point cannot do."""
    if model.has_arrays(p) or snapshots:
        what = "snapshots" if snapshots else "array-valued measurements"
        raise InputError(f"{what} are not kept with disorder")
    if replicas < 2:
        raise InputError(
            "grid.seeds, grid.start: an average over disorder needs at least two replicas"
        )
