"""Taking each point of a plan from its chains to its record."""

import functools
import math
from dataclasses import replace

from sweep.errors import InputError, SweepError
from sweep.execution.dispatch import Dispatcher
from sweep.execution.jobs import Failure
from sweep.models.bundle import WIDTH
from sweep.retrying import ATTEMPTS
from sweep.store.identities import ChainName, Key
from sweep.store.records import Record
from sweep.store.requests import Member
from sweep.study.abandoned import aside_note
from sweep.study.advance import Advance, Course
from sweep.study.bundling import bundles
from sweep.study.coupled_reduction import records_of
from sweep.study.plan import Plan
from sweep.study.point_runs import CoupledRun, PointRun
from sweep.study.progress import Reporter
from sweep.study.publisher import Publisher
from sweep.study.reduction import code_version
from sweep.study.stalls import Stalls
from sweep.study.stored_reductions import reductions, replace_records
from sweep.text import size_in_bytes

_POINTS_AHEAD = 2048  # that wait for a worker: enough to fill batches, and few for the memory
_FAILURES_SHOWN = 20
_FULL = "It reached max_store_size, {limit}, short of the precision: raise that, and run again."
_LAST = (
    "It gets more time when the other points are done. If it hangs, "
    "stop the run with Ctrl-C then: their results are stored."
)


class Driver:
    """Runs a plan. A failure stops only its own point, and is raised at the end."""

    def __init__(
        self, plan: Plan, dispatcher: Dispatcher, publisher: Publisher, reporter: Reporter
    ):
        self.plan, self.store = plan, publisher.store
        self.dispatcher, self.publisher, self.reporter = dispatcher, publisher, reporter
        self._code, self._bytes = code_version(plan.model), plan.store_bytes
        self._failures: dict[tuple[Key, Member | tuple[()]], Failure] = {}
        self._stalls = Stalls(dispatcher)
        self._running: dict[Key, PointRun] = {}
        self._ended = 0  # points
        self._ready: list[Course] = []  # not in a job yet
        # Points are taken from the end: the longest first, and equals in their order.
        self._later = sorted(plan.by_point, key=self._cost, reverse=True)[::-1]

    def run(self) -> None:
        if self.plan.before and (note := aside_note(self.plan.before.manifest, self.plan.manifest)):
            self.reporter.say(note)
        self._reduce_outdated()
        self._tick()
        self.dispatcher.drain(self._tick)
        if self._failures:
            more = f" (and {len(self._failures) - 1} more)" * (len(self._failures) > 1)
            is_input = all(failure.kind == "input" for failure in self._failures.values())
            first = self._failures[min(self._failures)]  # in the store: timing must not decide it
            raise (InputError if is_input else SweepError)(f"{first.message}{more}")

    def _reduce_outdated(self) -> None:
        """Points that are not asked for now may lack their records, or have redefined results."""
        manifest = self.store.manifest
        others = (key for key in manifest.requested if key not in self.plan.by_point)
        outdated = (key for key in others if self.store.status(key) == "incomplete")
        if points := sorted({manifest.rungs(manifest.point(key))[0].key for key in outdated}):
            checkpoints = self.store.checkpoints().survey()
            for keys, job in reductions(
                self.store, checkpoints, self.plan.model, points, {}
            ).items():
                self.dispatcher.add(job, functools.partial(self._reduced_outdated, keys))

    def _reduced_outdated(self, keys: tuple[Key, ...], outcome: object) -> None:
        if not isinstance(outcome, Failure):  # else it stays incomplete, and says why
            replace_records(self.publisher, {keys: outcome})

    def _cost(self, key: Key) -> float:
        planned = self.plan.by_point[key]
        return _roughly(planned.pace * max(planned.request.lengths.values()))

    def _tick(self) -> None:
        threads = self.dispatcher.threads
        while self._later and len(self._running) < _POINTS_AHEAD + WIDTH * threads:
            self._begin(self._later.pop())
        # Full bundles cost the least CPU time, but not at the price of idle workers.
        most = min(math.ceil(self.plan.chains / threads), WIDTH)
        for job in bundles(self._ready, self.plan.by_point, most):
            self._advance(job)
        self._ready.clear()
        for job in self._stalls.tend():
            self._advance(job, alone=True)
        self.dispatcher.feed()
        self.publisher.now_and_then()
        left = self.dispatcher.seconds_left * (1 + len(self._later) / max(len(self._running), 1))
        self.reporter.show(self.dispatcher.seconds_done, left, self._ended, self.dispatcher.workers)

    def _begin(self, key: Key) -> None:
        manifest = self.store.manifest
        if (point := manifest.point(key)).freed or self.plan.by_point[key].stands:
            self._ended += 1  # the plan has seen that nothing more is asked
        elif manifest.rungs(point)[0] == point:  # it stands for its ladder
            kind = CoupledRun if manifest.is_coupled else PointRun
            self._running[key] = kind(self.store, self.plan, point, self._code)
            self._go_on(self._running[key], checked=False)

    def _go_on(self, run: PointRun, checked: bool) -> None:
        courses = run.courses(checked)
        self.publisher.reach(max((course.target for course in courses), default=0))
        self._ready += courses
        run.waiting = len(courses)
        if not courses:
            self._reduce(run)

    def _advance(self, job: Advance, alone: bool = False) -> None:
        # Ranked by its whole length, a bundle keeps its place, and points finish one after another.
        begun = job.courses[0].checked and job.courses[0].samples > 0
        rank = _roughly(job.courses[0].target * job.pace)
        if self.dispatcher.context.has_users_code:
            job = self._stalls.with_patience(job)
        self.dispatcher.add(
            job,
            functools.partial(self._advanced, job),
            math.nextafter(rank, math.inf) if begun else rank,
            alone,
            functools.partial(self._samples_gained, job.courses[0]),
        )

    def _samples_gained(self, course: Course) -> int:
        return self.store.checkpoints().length(course.name) - course.samples

    def _advanced(self, job: Advance, outcome: Advance | Failure) -> None:
        if isinstance(outcome, Failure) and outcome.kind == "stalled":
            if self._stalls.set_aside(job):
                self.reporter.say(
                    f"Waiting: chain {job.courses[0].name}: {outcome.message}. {_LAST}"
                )
            return
        if isinstance(outcome, Failure):
            self._find_culprit(job, outcome)
            return
        for repair in outcome.repairs:
            self.reporter.say(f"Recomputing: {repair}")
        if left := tuple(course for course in outcome.courses if not course.done):
            self._advance(Advance(left, outcome.pace))
        for course in outcome.courses:
            if course.done:
                run = self._running[course.name.point.key]
                run.lengths[course.name.member] = course.samples
                self.publisher.reach(course.samples)  # it may have been longer than was known
                self._chain_ended(run)

    def _find_culprit(self, job: Advance, failure: Failure) -> None:
        """A bundle's chains are tried one by one, so that only the one to blame fails."""
        first = job.courses[0]
        if len(job.courses) > 1:
            for single in bundles(job.courses, self.plan.by_point, most=1):
                self._advance(single, alone=failure.kind == "killed")
        else:
            self._fail(run := self._running[first.name.point.key], failure, first.name)
            self._chain_ended(run)

    def _chain_ended(self, run: PointRun) -> None:
        run.waiting -= 1
        if not run.waiting:
            (self._end if run.failed else self._reduce)(run)

    def _reduce(self, run: PointRun) -> None:
        if job := run.reduction():
            self.dispatcher.add(job, functools.partial(self._reduced, run), math.inf)
        else:
            self._end(run)

    def _reduced(self, run: PointRun, outcome: Record | list[Record] | Failure) -> None:
        if isinstance(outcome, Failure):
            run.setbacks += 1
            if outcome.kind == "damage" and run.setbacks < ATTEMPTS:
                self._go_on(run, checked=False)
            else:
                self._fail(run, outcome)
                self._end(run)
            return
        records = run.judge(records_of(outcome))
        if not run.finished and not self._make_room(run):
            limit = size_in_bytes(self.plan.max_store_size)
            remark = _FULL.format(limit=limit)
            records = run.hold_back(records_of(outcome), remark)
        for rung, record in zip(run.rungs, records, strict=False):
            self.publisher.add(rung.key, record)
        if run.finished:
            self._end(run)
            return
        if records:  # they hold the step, which must be stored before it is taken
            self.publisher.save()
        self._go_on(run, checked=True)

    def _make_room(self, run: PointRun) -> bool:
        """Count the bytes of a point's next step, unless they would pass the store's limit."""
        size_at = functools.partial(self.plan.chain_bytes, run.point)
        more = sum(
            size_at(target) - size_at(run.lengths.get(member, 0))
            for member, target in run.targets().items()
            if target
        )
        if (size := self._bytes + more * len(run.rungs)) > self.plan.max_store_size and more > 0:
            return False
        self._bytes = size
        return True

    def _end(self, run: PointRun) -> None:
        self._ended += len(self._running.pop(run.point.key).rungs)

    def _fail(self, run: PointRun, failure: Failure, chain: ChainName | None = None) -> None:
        what = f"chain {chain}" if chain else f"at {run.point}"
        named = failure.message if failure.kind == "damage" else f"{what}: {failure.message}"
        run.failed = True
        place = run.point.key, chain.member if chain else ()
        self._failures[place] = replace(failure, message=named)
        if len(self._failures) <= _FAILURES_SHOWN:
            self.reporter.say(f"Failed: {named}")


def _roughly(seconds: float) -> float:
    """To two digits, so that the noise of a timing does not shuffle equal points."""
    return float(f"{seconds:.2g}")
