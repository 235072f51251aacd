"""Feeding jobs to Dask: the longest first, tiny ones in batches, and only a few ahead."""

import contextlib
import functools
import heapq
import itertools
import pickle
import queue
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sweep.errors import SweepError, UnavailableError
from sweep.execution.jobs import Context, Failure, Job, entry_point, run_batch
from sweep.execution.pool import Outcomes, Pool
from sweep.retrying import ATTEMPTS

_BATCH_SECONDS = 1.0
_MAX_BATCH = 256


@dataclass(order=True)
class _Entry:
    order: tuple[float, int]
    job: Job = field(compare=False)
    then: Callable[[Any], None] = field(compare=False)
    alone: bool = field(compare=False)
    seconds: float = field(compare=False)
    progress: Callable[[], int] = field(compare=False)
    reached: int = field(compare=False, default=0)  # its progress when it last lost a worker
    losses: int = field(compare=False, default=0)  # of workers, since it last made progress


class Dispatcher:
    """Runs jobs on a pool or, given none, in this process. No task takes much over `seconds`."""

    def __init__(self, context: Context, pool: Pool | None, seconds: float = 60.0) -> None:
        self.context, self.pool, self.seconds = context, pool, seconds
        self._waiting: list[_Entry] = []
        self._waiting_seconds = self._running_seconds = 0.0
        self.seconds_done = 0.0  # as the jobs themselves expected
        self._running = 0
        self._finished: queue.SimpleQueue[tuple[list[_Entry], Outcomes]] = queue.SimpleQueue()
        self._count, self._task = itertools.count(), entry_point()

    def add(
        self,
        job: Job,
        then: Callable[[Any], None],
        rank: float | None = None,
        alone: bool = False,
        progress: Callable[[], int] = lambda: 0,
    ) -> None:
        """Queue a job, and call `then` with its result or `Failure`. A higher rank goes first.

        A job that loses its worker is run again: a few times, and for as long as the count that
        `progress` gives keeps rising from 0. Walltimes and preemption kill sound jobs too.
        """
        seconds = job.seconds
        order = -(seconds if rank is None else rank), next(self._count)
        self._queue(_Entry(order, job, then, alone, seconds, progress))

    def withdraw(self, chosen: Callable[[Job], bool]) -> list[Job]:
        """Take the chosen jobs back, as far as they are still waiting."""
        waiting, taken = self._waiting, []
        self._waiting, self._waiting_seconds = [], 0.0
        for entry in waiting:
            if chosen(entry.job):
                taken.append(entry.job)
            else:
                self._queue(entry)
        return taken

    @property
    def is_idle(self) -> bool:
        return not self._waiting and not self._running

    @property
    def seconds_left(self) -> float:
        return max(self._waiting_seconds + self._running_seconds, 0)

    @property
    def workers(self) -> int:
        """Those that are connected."""
        return self.pool.workers if self.pool else 1

    @property
    def threads(self) -> int:
        """Those that are connected or expected; at least 1."""
        return max(self.pool.tend(), 1) if self.pool else 1

    def _shorten(self) -> None:
        """Make tasks shorter from now on."""
        self.seconds = max(self.seconds / 4, min(self.seconds, _BATCH_SECONDS))

    def drain(self, tick: Callable[[], None] = lambda: None) -> None:
        """Run until no job is left, including those that `then` adds. `tick` is called often."""
        while not self.is_idle:
            if self.pool is None:
                batch = self._next_batch(1)
                self._deliver(batch, run_batch(self.context, [e.job for e in batch], self.seconds))
            else:
                self.feed()
                self._collect()
            tick()

    def feed(self) -> None:
        """Submit tasks, until each thread has one to do and one to follow."""
        while (pool := self.pool) and self._waiting and self._running < 2 * pool.tend() + 1:
            batch = self._next_batch(self.threads)
            parts = [self._submit(pool, [part]) for part in batch[0].job.parts()]
            future = self._submit(pool, [entry.job for entry in batch], *parts)
            pool.watch(future, functools.partial(self._finish, batch))
            self._running += 1

    def _collect(self) -> None:
        until = time.monotonic() + 0.2
        with contextlib.suppress(queue.Empty):
            finished = self._finished.get(timeout=0.2)
            while True:
                self._running -= 1
                self._deliver(*finished)
                if time.monotonic() > until:
                    break
                finished = self._finished.get_nowait()

    def _finish(self, batch: list[_Entry], outcomes: Outcomes) -> None:
        self._finished.put((batch, outcomes))

    def _queue(self, entry: _Entry) -> None:
        heapq.heappush(self._waiting, entry)
        self._waiting_seconds += entry.seconds

    def _next_batch(self, threads: int) -> list[_Entry]:
        budget = min(_BATCH_SECONDS, self.seconds, max(self._waiting_seconds / (4 * threads), 0.02))
        batch, seconds = list[_Entry](), 0.0
        while self._waiting and len(batch) < _MAX_BATCH:
            entry = self._waiting[0]
            apart = entry.alone or bool(entry.job.parts())
            if batch and (apart or seconds + entry.seconds > budget):
                break
            batch.append(heapq.heappop(self._waiting))
            seconds += entry.seconds
            if apart:
                break
        self._waiting_seconds -= seconds
        self._running_seconds += seconds
        return batch

    def _submit(self, pool: Pool, jobs: list[Job], *parts: Any) -> Any:
        # Pickled here, so that a scheduler needs nothing of ours and never looks inside.
        payload = pickle.dumps((self.context, jobs, self.seconds))
        return pool.client.submit(
            self._task,
            payload,
            *parts,
            key=f"sweep-{secrets.token_hex(16)}",
            priority=sum(job.seconds for job in jobs),
            fifo_timeout="1 hour",
        )

    def _deliver(self, batch: list[_Entry], outcomes: Outcomes) -> None:
        left = self.seconds_left
        self._running_seconds -= sum(entry.seconds for entry in batch)
        if isinstance(outcomes, Failure) and outcomes.kind != "fatal" and len(batch) > 1:
            # Which job is to blame is unknown.
            outcomes = []
            for entry in batch:
                entry.alone = True
        elif isinstance(outcomes, Failure):
            outcomes = [outcomes]
        for entry, outcome in zip(batch, outcomes, strict=False):
            if isinstance(outcome, Failure) and outcome.kind == "fatal":
                raise SweepError(outcome.message)
            if isinstance(outcome, Failure) and outcome.kind in ("killed", "unavailable"):
                self._lost(entry, outcome)
            else:
                entry.then(outcome)
        for entry in batch[len(outcomes) :]:
            self._queue(entry)
        self.seconds_done += max(left - self.seconds_left, 0)

    def _lost(self, entry: _Entry, failure: Failure) -> None:
        """The job's worker died, or waited in vain for a store that another may well reach."""
        if (reached := entry.progress()) > entry.reached:
            entry.reached, entry.losses = reached, 0
        else:
            entry.losses += 1
            self._shorten()  # the workers may not live as long as a task lasts
        if failure.kind == "unavailable" and (entry.losses == ATTEMPTS or self.pool is None):
            raise UnavailableError(failure.message)
        if entry.losses == ATTEMPTS:
            entry.then(failure)
        else:
            entry.alone = True
            self._queue(entry)
