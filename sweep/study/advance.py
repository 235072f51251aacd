"""The job that moves a bundle of chains on: starting, resuming, extending and repairing alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sweep.errors import DamageError
from sweep.store.checkpoints import Checkpoint, CheckpointFile, Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.identities import ChainName
from sweep.study.context import Context
from sweep.study.sampling import sample_until

SECONDS_PER_CHAIN = 5e-4  # for its files and set-up
_SECONDS_PER_CHECK = 1e-9  # of a stored sample


@dataclass(frozen=True, slots=True)
class Course:
    """One chain, ladder or block of realizations on its way to at least `target` samples.

    What is stored is checked first. If a chunk is damaged, the chain is replayed from the last
    checkpoint before it up to the chunk's end, `gap`, and then checked again.
    """

    name: ChainName
    target: int
    samples: int = 0  # so far
    checked: bool = False
    gap: int | None = None
    colder: tuple[ChainName, ...] = ()  # the other rungs of a ladder, which keep step with it

    @property
    def names(self) -> tuple[ChainName, ...]:
        return self.name, *self.colder

    @property
    def end(self) -> int:
        return self.gap or self.target

    @property
    def done(self) -> bool:
        return self.checked and self.samples >= self.end


@dataclass(frozen=True)
class Advance:
    """Advance a bundle until the deadline. It returns itself, as far as it has come."""

    courses: tuple[Course, ...]
    pace: float  # expected seconds for one sample of them all
    repairs: tuple[str, ...] = ()
    patience: float | None = None  # see `Job`

    @property
    def seconds(self) -> float:
        ahead = max(max(course.target - course.samples for course in self.courses), 0)
        unchecked = sum(course.samples for course in self.courses if not course.checked)
        fixed = SECONDS_PER_CHAIN * sum(len(course.names) for course in self.courses)
        return fixed + _SECONDS_PER_CHECK * unchecked + self.pace * ahead

    def parts(self) -> Sequence["Advance"]:
        return ()

    def run(self, context: Context, deadline: float) -> "Advance":
        checkpoints, repairs = context.checkpoints(), list[str]()
        courses, resumed = {}, dict[ChainName, Checkpoint]()
        for course in self.courses:
            courses[course.name], found = _locate(checkpoints, context.chunk, course, repairs)
            resumed |= found
        if behind := [course for course in courses.values() if not course.done]:
            # Those furthest behind go first, until they have caught up with the next.
            first = min(course.samples for course in behind)
            riding = {n: resumed.get(n) for c in behind if c.samples == first for n in c.names}
            end = min(c.end if c.name in riding else c.samples for c in behind)
            made = sample_until(context, checkpoints, riding, end, deadline, self.pace)
            checkpoints.prune(list(riding), first)
            for name in made.keys() & courses.keys():
                course = courses[name] = replace(courses[name], samples=made[name].samples)
                if course.samples == course.gap:
                    _drop_divergent(checkpoints, {rung: made[rung] for rung in course.names})
                    courses[name] = replace(course, checked=False, gap=None)
        return Advance(tuple(courses.values()), self.pace, tuple(repairs))


def _locate(
    checkpoints: Checkpoints, chunk: int, course: Course, repairs: list[str]
) -> tuple[Course, dict[ChainName, Checkpoint]]:
    """Where a course really stands, and the checkpoints to go on from, if there are any."""
    names, gap = course.names, course.gap
    target = max(course.target, *map(checkpoints.length, names))
    resumed = _resumable(checkpoints, names, gap, repairs)
    for name, checkpoint in resumed.items():
        stored = StoredChain(checkpoints, chunk, name)
        # A task may have been killed between its last checkpoint and this copy.
        if not course.checked or checkpoint.samples >= target:
            stored.show_unfinished(checkpoint)
        if not course.checked and (damage := stored.first_damage(checkpoint)):
            end, error = damage
            gap = min(end, gap or end)
            repairs.append(str(error))
    if gap != course.gap:
        resumed = _resumable(checkpoints, names, gap, repairs)
    samples = resumed[course.name].samples if resumed else 0
    return replace(course, target=target, samples=samples, checked=True, gap=gap), resumed


def _resumable(
    checkpoints: Checkpoints, names: Sequence[ChainName], before: int | None, repairs: list[str]
) -> dict[ChainName, Checkpoint]:
    """The latest checkpoints of one length that can all be read."""
    files = [{file.samples: file for file in checkpoints.of(name)} for name in names]
    for length in files[0]:
        if (before is None or length < before) and all(length in one for one in files):
            found = {
                name: checkpoint
                for name, one in zip(names, files, strict=True)
                if (checkpoint := _read(checkpoints, name, one[length], repairs))
            }
            if len(found) == len(names):
                return found
    return {}


def _read(
    checkpoints: Checkpoints, name: ChainName, file: CheckpointFile, repairs: list[str]
) -> Checkpoint | None:
    """A damaged checkpoint is dropped."""
    try:
        return checkpoints.read(name, file)
    except DamageError as error:
        repairs.append(str(error))
        checkpoints.drop(name, file)
        return None


def _drop_divergent(checkpoints: Checkpoints, replayed: Mapping[ChainName, Checkpoint]) -> None:
    """A continuous model may not replay bit for bit on another CPU. Then what follows is redone."""
    for name, again in replayed.items():
        for file in checkpoints.of(name):
            later = _read(checkpoints, name, file, []) if file.samples > again.samples else None
            if later and not all(
                np.array_equal(sums, later.checksums[series][: len(sums)])
                for series, sums in again.checksums.items()
            ):
                checkpoints.drop(name, file)
