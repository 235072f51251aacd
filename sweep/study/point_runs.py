"""What one point, or one ladder of them, has to do next: its chains' targets and its reduction."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sweep.store.arrays import has_sound_arrays
from sweep.store.identities import Point
from sweep.store.records import Recipe, Record
from sweep.store.requests import BLOCK, Member
from sweep.store.store import Store
from sweep.study.advance import Course
from sweep.study.coupled_reduction import Reduction, reduction
from sweep.study.plan import Plan
from sweep.study.precision import Climber, Spread


class PointRun:
    """An independent point. After each `judge`, either it has `finished` or its targets grow."""

    def __init__(self, store: Store, plan: Plan, point: Point, code: str) -> None:
        self.store, self.point, self.rungs = store, point, store.manifest.rungs(point)
        self.request = plan.by_point[point.key].request
        self.recipe = Recipe(self.request.discard, None, code)
        self.lengths: dict[Member, int] = {}  # of the chains that have any samples
        for rung in self.rungs:
            for member, length in plan.by_point[rung.key].stored.items():
                self.lengths[member] = max(self.lengths.get(member, 0), length)
        self.waiting = self.setbacks = 0  # courses that are running; reductions that failed
        self.failed = self.finished = False
        self.length = max(self.request.lengths.values())  # that the precision needs so far
        self._earlier = [store.records.get(rung.key) for rung in self.rungs]
        self.climbing = bool(self.request.precision) and not all(
            record
            and record.answers(self.request)
            and not record.is_on_the_way(self.request)
            and record.recipe == self.recipe
            for record in self._earlier
        )
        self._climber = Climber(self.request, self.length)
        self._climbed: Record | None = None  # where the climb ended
        self._held_back = ""  # the remark, if it may not take its next step

    def targets(self) -> dict[Member, int]:
        """The length that each chain is to have."""
        return {
            member: max(
                self.length if self.climbing and asked else asked, self.lengths.get(member, 0)
            )
            for member, asked in self.request.lengths.items()
        }

    def courses(self, checked: bool) -> list[Course]:
        """For the chains that have to grow or, unless they are `checked`, that have any samples."""
        manifest, found = self.store.manifest, []
        for member, target in self.targets().items():
            if target > (stored := self.lengths.get(member, 0)) * checked:
                names = dict.fromkeys(manifest.chain(rung, member) for rung in self.rungs)
                first, *colder = names
                found.append(Course(first, target, stored, checked, colder=tuple(colder)))
        return found

    def reduction(self) -> Reduction | None:
        """None if the stored records are just what it would give."""
        if self.climbing and not self._climbed:
            # A step is decided from the samples below it alone, so a resumed run takes the same.
            asked = {m: n for m, n in self.lengths.items() if self.request.lengths[m]}
            job: Any = reduction(self.store.manifest, self.point, asked, self.recipe)
            return replace(job, limit=self.length)  # type: ignore[no-any-return]
        if not self.climbing and self._is_reduced(self.lengths, 0):
            return None
        return reduction(self.store.manifest, self.point, self.lengths, self.recipe)

    def judge(self, records: Sequence[Record]) -> Sequence[Record]:
        """The records to store."""
        (record,) = records
        if self.climbing and not self._climbed:
            if self._climber.climb(record):
                self.length = self._climber.length
                return []
            self._climbed = record
            if record.lengths != self.lengths:  # earlier runs stored more
                return []
        self.finished = True
        return [self._final(record, self._climber)]

    def hold_back(self, records: Sequence[Record], remark: str) -> Sequence[Record]:
        """In place of what `judge` made of these records: end here, and let a later run go on."""
        (self._climbed,), self._held_back, self.length = records, remark, 0
        return self.judge(records) if self._climbed.lengths == self.lengths else []

    def _final(self, record: Record, climber: Climber | Spread) -> Record:
        if self._held_back:
            goal = self.request.goal
            return replace(record, remark=self._held_back, goal=goal, step={"goal": goal})
        remark = climber.remark(record) if self.request.precision else ""
        if not self.climbing and self.request.precision:
            remark = next(
                (r.remark for r in self._earlier if r and r.identity == record.identity), ""
            )
        return replace(record, remark=remark, goal=self.request.goal)

    def _is_reduced(self, lengths: dict[Member, int], realizations: int) -> bool:
        if self.store.manifest.code:  # a user's results may read a file, which no digest sees
            return False
        for point, record in zip(self.rungs, self._earlier, strict=True):
            made = record and (record.lengths, record.realizations, record.recipe, record.step)
            if not record or made != (lengths, realizations, self.recipe, None):
                return False
            if not has_sound_arrays(self.store.files, point, record.arrays):
                return False
        return True


class CoupledRun(PointRun):
    """A ladder, or a point with disorder.

    Its sums cannot be had again for a shorter length. So each step towards a precision is stored
    before it is taken, and a resumed run takes it up from there.
    """

    def __init__(self, store: Store, plan: Plan, point: Point, code: str) -> None:
        super().__init__(store, plan, point, code)
        kind = Spread if point.company.block else Climber
        self._climbers = [kind(self.request, self.length) for _ in self.rungs]
        self.realizations = self.request.realizations
        self._ever = max((record.realizations for record in self._earlier if record), default=0)
        for climber, record in zip(self._climbers, self._earlier, strict=True):
            if record and record.step and record.is_on_the_way(self.request):
                vars(climber).update(record.step["climber"])
        self._take_step(self._climbers)
        self._before_climbing = self._steps()

    def _steps(self) -> list[dict[str, Any]]:
        states = ({k: v for k, v in vars(c).items() if k != "request"} for c in self._climbers)
        return [{"goal": self.request.goal, "climber": state} for state in states]

    def _take_step(self, climbers: Sequence[Any]) -> None:
        for climber in climbers:
            self.length = max(self.length, climber.length)
            self.realizations = max(self.realizations, getattr(climber, "realizations", 0))

    def targets(self) -> dict[Member, int]:
        if not (size := self.point.company.block):
            return super().targets()
        # All the realizations of an average are equally long. Further ones that are so, stay in it.
        blocks = [(k, BLOCK) for k in range(math.ceil(max(self.realizations, self._ever) / size))]
        count = math.ceil(self.realizations / size)
        length = max(self.length, *(self.lengths.get(block, 0) for block in blocks[:count]))
        while count < len(blocks) and self.lengths.get(blocks[count]) == length:
            count += 1
        return dict.fromkeys(blocks[:count], length)

    def reduction(self) -> Reduction | None:
        lengths = {member: length for member, length in self.targets().items() if length}
        count = min(max(self.realizations, self._ever), len(lengths) * self.point.company.block)
        if not self.climbing and self._is_reduced(lengths, count):
            return None
        return reduction(self.store.manifest, self.point, lengths, self.recipe, count)

    def judge(self, records: Sequence[Record]) -> Sequence[Record]:
        pairs = list(zip(self._climbers, records, strict=True))
        for climber, record in pairs:
            climber.length = max(record.lengths.values())
        self._before_climbing = self._steps()
        if not self.climbing or not (going := [c for c, record in pairs if c.climb(record)]):
            self.finished = True
            return [self._final(record, climber) for climber, record in pairs]
        self._take_step(going)
        return list(map(self._on_the_way, records, self._earlier, self._steps()))

    def hold_back(self, records: Sequence[Record], remark: str) -> Sequence[Record]:
        """The step is not stored, so the next run decides it again, and checks its size."""
        self.finished = True
        return [
            replace(record, remark=remark, goal=self.request.goal, step=step)
            for record, step in zip(records, self._before_climbing, strict=True)
        ]

    def _on_the_way(self, record: Record, earlier: Record | None, step: dict[str, Any]) -> Record:
        """It still answers the goal of the record that it replaces, should this run be given up."""
        goal = self.request.goal
        if earlier and earlier.goal != goal and record.realizations >= earlier.realizations:
            record = replace(record, goal=earlier.goal, remark=earlier.remark)
        return replace(record, step=step)
