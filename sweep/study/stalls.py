"""Letting the other points go first, when a user's model does not return at one.

Nothing can tell a hang from a slow sweep, so a stalled chain never fails. It is interrupted, waits
until nothing else is left to do, and then goes on from its checkpoint with more time.
"""

from collections import Counter
from dataclasses import replace

from sweep.execution.dispatch import Dispatcher
from sweep.execution.jobs import Job
from sweep.store.identities import Key
from sweep.study.advance import Advance

PATIENCE_SECONDS = 30.0  # past the end of a task, at first
_PATIENCE_SAMPLES = 100  # or as long as so many samples should take, if that is more
_GROWTH = 4  # from turn to turn, so that a slow chain loses little of its time
_CAUTIOUS_PACE = 0.02  # seconds: a job that expects this begins with a single sample


class Stalls:
    """The jobs that wait for the others."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._aside: list[Advance] = []
        self._points: set[Key] = set()  # that have stalled in this turn
        self._turns = Counter[Key]()
        self._news = False

    def with_patience(self, job: Advance) -> Advance:
        """The job, with the time that its point has earned."""
        first = max(PATIENCE_SECONDS, _PATIENCE_SAMPLES * job.pace)
        return replace(job, patience=first * _GROWTH ** self._turns[_point(job)])

    def set_aside(self, job: Advance) -> bool:
        """Keep a stalled job's chains, each apart. Returns whether it is its point's first."""
        pace = max(job.pace, _CAUTIOUS_PACE)
        self._aside += [Advance((course,), pace) for course in job.courses]
        is_new, self._news = _point(job) not in self._points, True
        self._points.add(_point(job))
        return is_new

    def tend(self) -> list[Advance]:
        """Hold back the stalled points' other jobs; and return them all once their turn comes."""
        if self._news:
            taken = self._dispatcher.withdraw(self._is_held)
            self._aside += [job for job in taken if isinstance(job, Advance)]
            self._news = False
        if not self._dispatcher.is_idle:
            return []
        self._turns.update(self._points)
        released, self._aside, self._points = self._aside, [], set()
        return released

    def _is_held(self, job: Job) -> bool:
        return isinstance(job, Advance) and _point(job) in self._points


def _point(job: Advance) -> Key:
    return job.courses[0].name.point.key
