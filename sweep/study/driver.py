"""Taking each point of a plan from its chains to its record."""

import functools
import math
import time
from dataclasses import dataclass, field, replace

from sweep.errors import InputError, SweepError
from sweep.execution.dispatch import Dispatcher
from sweep.execution.jobs import Failure
from sweep.store.manifest import Ask, Key, Point
from sweep.store.records import Record
from sweep.study.advance import Advance
from sweep.study.plan import Plan
from sweep.study.precision import Ladder
from sweep.study.progress import Reporter
from sweep.study.publisher import Publisher
from sweep.study.reduction import SECONDS_PER_SAMPLE, Reduce, code_version

_ATTEMPTS = 3  # at one job, without progress in between


@dataclass
class _PointRun:
    point: Point
    ask: Ask
    lengths: dict[Key, int]
    ladder: Ladder | None
    waiting: int = 0  # chains that are still running
    failed: bool = False
    setbacks: int = 0
    deaths: dict[Key, int] = field(default_factory=dict)


class Driver:
    """Runs a plan. A failure stops only its own point, and is raised at the end."""

    def __init__(
        self, plan: Plan, dispatcher: Dispatcher, publisher: Publisher, reporter: Reporter
    ):
        self.plan, self.store = plan, plan.store
        self.dispatcher, self.publisher, self.reporter = dispatcher, publisher, reporter
        self._code, self._bytes = code_version(plan.model), plan.store_bytes
        self._failures: list[Failure] = []
        self._done = self._left = self._shown = 0.0
        self._finished = 0

    def run(self) -> None:
        for key, ask in self.plan.asks.items():
            record = self.store.records.get(key)
            decided = (
                record and record.answers(ask) and record.recipe == (ask.discard, None, self._code)
            )
            ladder = (
                Ladder(ask, max(ask.lengths.values())) if ask.precision and not decided else None
            )
            self._advance_all(
                _PointRun(self.store.manifest.point(key), ask, self.plan.stored[key], ladder), False
            )
        self.dispatcher.drain(self._tick)
        if self._failures:
            more = f" (and {len(self._failures) - 1} more)" * (len(self._failures) > 1)
            kind = InputError if all(f.kind == "input" for f in self._failures) else SweepError
            raise kind(f"{self._failures[0].message}{more}")

    def _tick(self) -> None:
        self.publisher.now_and_then()
        if (now := time.monotonic()) > self._shown + 0.2 and self.dispatcher.pool:
            self._shown, points = now, f"{self._finished:,} of {self.plan.points:,}"
            self.reporter.show(self._done, max(self._left, 0), points, self.dispatcher.pool.workers)

    def _advance_all(self, run: _PointRun, checked: bool) -> None:
        for key, asked in run.ask.lengths.items():
            stored = run.lengths[key]
            target = max(run.ladder.length if run.ladder and asked else asked, stored)
            if target > (stored if checked else 0):
                name = self.store.manifest.chain(run.point, key)
                job = Advance(name, target, self.plan.pace[run.point.key], stored, checked)
                self.publisher.reach(target)
                self._left += job.seconds + SECONDS_PER_SAMPLE * (target - stored)
                run.waiting += 1
                self._advance(run, job)
        if not run.waiting:
            self._reduce(run, run.ladder.length if run.ladder else None)

    def _advance(self, run: _PointRun, job: Advance, alone: bool = False) -> None:
        # Ranked by its whole length, a chain keeps its place, and points finish one after another.
        rank = float(f"{job.target * job.pace:.2g}") * (
            1 + 1e-6 * (job.checked and job.samples > 0)
        )
        self.dispatcher.add(job, functools.partial(self._advanced, run, job), rank, alone)

    def _advanced(self, run: _PointRun, job: Advance, outcome: Advance | Failure) -> None:
        key = job.name.key
        if isinstance(outcome, Failure):
            if outcome.kind == "killed" and self._worth_another_try(run, job):
                self._advance(run, job, alone=True)
                return
            self._fail(run, outcome, f"chain {job.name}")
            self._left -= job.seconds
        else:
            for repair in outcome.repairs:
                self.reporter.say(f"Recomputing: {repair}")
            progress = job.seconds - (0 if outcome.done else outcome.seconds)
            self._done, self._left = self._done + max(progress, 0), self._left - progress
            run.lengths[key] = outcome.samples
            if not outcome.done:
                self._advance(run, outcome)
                return
        run.waiting -= 1
        if not run.waiting and not run.failed:
            self._reduce(run, run.ladder.length if run.ladder else None)

    def _worth_another_try(self, run: _PointRun, job: Advance) -> bool:
        """Walltimes and preemption kill workers under a sound chain, which still gets on."""
        key, stored = job.name.key, self.store.chain(run.point, job.name.key).lengths()
        progressed = bool(stored) and stored[0] > run.lengths[key]
        run.lengths[key] = stored[0] if progressed else run.lengths[key]
        run.deaths[key] = 0 if progressed else run.deaths.get(key, 0) + 1
        if not progressed:  # the workers may not live as long as a task lasts
            self.dispatcher.seconds = max(
                self.dispatcher.seconds / 4, min(self.dispatcher.seconds, 1)
            )
        return run.deaths[key] < _ATTEMPTS

    def _reduce(self, run: _PointRun, limit: int | None) -> None:
        lengths = {
            key: n
            for key, n in run.lengths.items()
            if n and (limit is None or run.ask.lengths[key])
        }
        chains = {self.store.manifest.chain(run.point, key): n for key, n in lengths.items()}
        job = Reduce(run.point, chains, run.ask.discard, self._code, limit=limit)
        record = self.store.records.get(run.point.key)
        if (
            not run.ladder
            and record
            and (_nonzero(record.lengths), record.recipe) == (lengths, job.recipe)
        ):
            self._finished += 1
        else:
            self.dispatcher.add(job, functools.partial(self._reduced, run, job), math.inf)

    def _reduced(self, run: _PointRun, job: Reduce, outcome: Record | Failure) -> None:
        if isinstance(outcome, Failure):
            run.setbacks += 1
            if outcome.kind in ("damage", "killed") and run.setbacks < _ATTEMPTS:
                self._advance_all(run, checked=False)
            else:
                self._fail(run, outcome, f"point {run.point}")
            return
        self._done, self._left = (
            self._done + job.seconds,
            self._left - SECONDS_PER_SAMPLE * sum(job.chains.values()),
        )
        if ladder := run.ladder:
            if ladder.climb(outcome):
                self._lengthen(run, ladder)
                return
            if outcome.lengths != _nonzero(run.lengths) and job.limit:  # earlier runs stored more
                self._reduce(run, None)
                return
            outcome = replace(outcome, advice=f"{outcome.advice} {ladder.remark(outcome)}".strip())
        self.publisher.add(run.point.key, replace(outcome, goal=run.ask.goal))
        self._finished += 1

    def _lengthen(self, run: _PointRun, ladder: Ladder) -> None:
        more = sum(
            max(ladder.length - run.lengths[key], 0) for key, n in run.ask.lengths.items() if n
        )
        size = self._bytes + more * self.plan.sample_bytes[run.point.key]
        if size > self.plan.max_store_size:
            reason = "the precision needs more than run.max_store_size; raise it, and run again"
            self._fail(run, Failure("error", reason), f"point {run.point}")
        else:
            self._bytes = size
            self._advance_all(run, checked=True)

    def _fail(self, run: _PointRun, failure: Failure, what: str) -> None:
        named = failure.message if failure.kind == "damage" else f"{what}: {failure.message}"
        run.failed = True
        self._failures.append(replace(failure, message=named))
        if len(self._failures) <= 20:
            self.reporter.say(f"Failed: {named}")


def _nonzero(lengths: dict[Key, int]) -> dict[Key, int]:
    return {key: n for key, n in lengths.items() if n}
