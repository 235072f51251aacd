"""Which chains ride together. That decides the speed, and never a sample."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sweep.models.bundle import WIDTH
from sweep.store.identities import Key
from sweep.study.advance import Advance, Course
from sweep.study.point_plans import TINY_SECONDS, PointPlan


def bundles(
    courses: Iterable[Course], points: Mapping[Key, PointPlan], most: int = WIDTH
) -> Iterator[Advance]:
    """Jobs for these chains, with at `most` so many in each."""
    alike: dict[Any, list[Course]] = defaultdict(list)
    for course in courses:
        point = course.name.point
        if point.company.block or point.company.ladder:  # it is a bundle by itself
            yield Advance((course,), points[point.key].pace * max(len(point.company.ladder), 1))
            continue
        lanes = points[point.key].lanes
        kind = point if lanes is None else (lanes, point.every)
        alike[kind, course.samples, course.target].append(course)
    for group in alike.values():
        planned = points[group[0].name.point.key]
        alone = Advance((group[0],), planned.pace).seconds
        width = most if planned.lanes is not None else min(max(int(TINY_SECONDS / alone), 1), most)
        for at in range(0, len(group), width):
            riders = tuple(group[at : at + width])
            yield Advance(riders, planned.pace * (len(riders) if planned.lanes is None else 1))
