"""Choosing the few small systems whose trials stand for all the points of a plan."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from sweep.errors import InputError
from sweep.models.bundle import bundle_key
from sweep.models.protocol import Model, Parameters
from sweep.workflow.points import check_point
from sweep.workflow.user_models import is_built_in

MAX_KINDS = 16  # that are tried; the others are taken to be typical of these
_WORK_OF_COMPANY = 2**22  # of all the walkers in the trial of a ladder or a block
_LEAST_WORK = 2**10  # of each of those walkers, however many they are
_PERIODS = 12, 4, 2, 1  # sizes that differ by a multiple of 12 hold the same patterns of order
_SIZES_TRIED = 24  # in the search for a size that the model accepts

#: A point's parameters, and what a trial must know besides. ``_run`` is its sweeps per sample and
#: its samples. ``_company``, if its walkers are coupled, is its `Company` and sweeps per sample.
#: ``_alone`` says that the system that it stands for is too large for lanes. ``_kind`` is its
#: `kind_and_work`, if that is known already.
Values = Mapping[str, Any]


class Place(NamedTuple):
    """Where a point stands among the others."""

    kind: Hashable  # points of one kind differ only in numbers
    work: float
    rank: int  # among the points with this kind and work


def kind_and_work(model: Model, values: Values) -> tuple[Hashable, float]:
    """As in a point's `Place`."""
    p = model.at(values)
    words = (value for value in values.values() if isinstance(value, str | bool))
    return (bundle_key(model, p) is None, *words), work_of(model, p)


def by_kind(
    model: Model, points: Sequence[Values]
) -> tuple[dict[Hashable, dict[float, list[Values]]], list[Place]]:
    """The points by kind and by work, and the place of each."""
    kinds: dict[Hashable, dict[float, list[Values]]] = defaultdict(lambda: defaultdict(list))
    places = []
    for values in points:
        kind, work = values.get("_kind") or kind_and_work(model, values)
        places.append(Place(kind, work, len(kinds[kind][work])))
        kinds[kind][work].append(values)
    return kinds, places


def representatives(
    model: Model, by_work: Mapping[float, Sequence[Values]], most: float
) -> dict[float, Sequence[Values]]:
    """The points of the least, a middling and the most work; if possible, not above `most`."""
    works = sorted(by_work)
    largest = by_work[works[-1]]
    most = min(most, max(_WORK_OF_COMPANY / walkers_of(largest[0]), _LEAST_WORK))
    small = {work: by_work[work] for work in works if work <= most}
    if max(small, default=0) < most / 2 and (change := shrunk(model, largest[0], most)):
        smaller = [{**values, **change} for values in largest]
        small[work_of(model, model.at(smaller[0]))] = smaller
    found = small or {works[0]: by_work[works[0]]}
    works = sorted(found)
    return {work: found[work] for work in (works[0], works[len(works) // 2], works[-1])}


def shrunk(model: Model, values: Values, most: float) -> dict[str, Any]:
    """The changes that bring a point's work down to `most`; none if it is there, or cannot be.

    A user's model is never run at a size that was not asked for.
    """
    p = model.at(values)
    size = getattr(p, model.size, None)
    if not (is_built_in(model) and isinstance(size, int) and work_of(model, p) > most):
        return {}

    def change(smaller: int) -> dict[str, Any]:
        if model.size == "particles" and p.L:  # a gas keeps its density
            return {"particles": smaller, "L": p.L * (smaller / size) ** (1 / 3)}
        return {model.size: smaller}

    def work(smaller: int) -> float:
        """That of the nearest size, from this one down, that the model accepts."""
        sizes = filter(accepted, range(smaller, max(smaller - _SIZES_TRIED, 1), -1))
        return next((work_of(model, p._replace(**change(n))) for n in sizes), 0)

    def accepted(smaller: int) -> bool:
        try:
            check_point(model, p._replace(**change(smaller)), ())
        except InputError:
            return False
        return True

    top = 2
    while 2 * top < size and work(2 * top) <= most:
        top *= 2
    top += bisect.bisect(range(top + 1, min(2 * top, size)), most, key=work)
    sizes = range(top, max(top - _SIZES_TRIED, top // 2), -1)
    alike = (n for period in _PERIODS for n in sizes if (size - n) % period == 0)
    if smaller := next(filter(accepted, alike), None):
        return change(smaller) | {"_alone": bundle_key(model, p) is None}
    return {}


def work_of(model: Model, p: Parameters) -> float:
    """A number in proportion to the cost of a sweep."""
    work = model.work(p) if model.work else getattr(p, model.size, 1)
    return float(work) if isinstance(work, int | float) and work > 0 else 1.0


def walkers_of(values: Values) -> int:
    """How many walkers are coupled at a point, its own included."""
    if "_company" not in values:
        return 1
    company, _ = values["_company"]
    return max(len(company.ladder), 1) * max(int(company.block) * len(company.replicas), 1)
