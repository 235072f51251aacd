"""The job that moves a bundle of chains on: starting, resuming, extending and repairing alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sweep.errors import DamageError
from sweep.store.checkpoints import Checkpoint, CheckpointFile, Checkpoints
from sweep.store.chunks import StoredChain
from sweep.store.manifest import ChainName
from sweep.study.context import Context
from sweep.study.sampling import sample_until

SECONDS_PER_CHAIN = 5e-4  # for its files and set-up
_SECONDS_PER_CHECK = 1e-9  # of a stored sample


@dataclass(frozen=True, slots=True)
class Course:
    """One chain on its way to at least `target` samples.

    What is stored is checked first. If a chunk is damaged, the chain is replayed from the last
    checkpoint before it up to the chunk's end, `gap`, and then checked again.
    """

    name: ChainName
    target: int
    samples: int = 0  # so far
    checked: bool = False
    gap: int | None = None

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
        fixed = SECONDS_PER_CHAIN * len(self.courses)
        return fixed + _SECONDS_PER_CHECK * unchecked + self.pace * ahead

    def parts(self) -> Sequence["Advance"]:
        return ()

    def run(self, context: Context, deadline: float) -> "Advance":
        checkpoints, repairs = context.checkpoints(), list[str]()
        courses, resumed = {}, {}
        for course in self.courses:
            stored = StoredChain(checkpoints, context.chunk, course.name)
            courses[course.name], resumed[course.name] = _locate(stored, course, repairs)
        if behind := [course for course in courses.values() if not course.done]:
            # Those furthest behind go first, until they have caught up with the next.
            first = min(course.samples for course in behind)
            riding = {c.name: resumed[c.name] for c in behind if c.samples == first}
            end = min(c.end if c.name in riding else c.samples for c in behind)
            made = sample_until(context, checkpoints, riding, end, deadline, self.pace)
            checkpoints.prune(list(riding), first)
            for name, checkpoint in made.items():
                courses[name] = replace(courses[name], samples=checkpoint.samples)
                if checkpoint.samples == courses[name].gap:
                    _drop_divergent(checkpoints, name, checkpoint)
                    courses[name] = replace(courses[name], checked=False, gap=None)
        return Advance(tuple(courses.values()), self.pace, tuple(repairs))


def _locate(
    stored: StoredChain, course: Course, repairs: list[str]
) -> tuple[Course, Checkpoint | None]:
    """Where a chain really stands, and the checkpoint to go on from."""
    checkpoints, name, gap = stored.checkpoints, course.name, course.gap
    target = max(course.target, checkpoints.length(name))
    resumed = _resumable(checkpoints, name, gap, repairs)
    # A task may have been killed between its last checkpoint and this copy.
    if resumed and (not course.checked or resumed.samples >= target):
        stored.show_unfinished(resumed)
    if resumed and not course.checked and (damage := stored.first_damage(resumed)):
        gap = damage[0]
        repairs.append(str(damage[1]))
        resumed = _resumable(checkpoints, name, gap, repairs)
    return Course(name, target, resumed.samples if resumed else 0, True, gap), resumed


def _resumable(
    checkpoints: Checkpoints, name: ChainName, before: int | None, repairs: list[str]
) -> Checkpoint | None:
    """The latest checkpoint that can be read."""
    files = (file for file in checkpoints.of(name) if before is None or file.samples < before)
    return next(filter(None, (_read(checkpoints, name, file, repairs) for file in files)), None)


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


def _drop_divergent(checkpoints: Checkpoints, name: ChainName, replayed: Checkpoint) -> None:
    """A continuous model may not replay bit for bit on another CPU. Then what follows is redone."""
    for file in checkpoints.of(name):
        later = _read(checkpoints, name, file, []) if file.samples > replayed.samples else None
        if later and not all(
            np.array_equal(sums, later.checksums[series][: len(sums)])
            for series, sums in replayed.checksums.items()
        ):
            checkpoints.drop(name, file)
