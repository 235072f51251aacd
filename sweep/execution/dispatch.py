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

from sweep.errors import SweepError
from sweep.execution.jobs import Context, Failure, Job, entry_point, run_batch
from sweep.execution.pool import Outcomes, Pool

_BATCH_SECONDS = 1.0
_MAX_BATCH = 256


@dataclass(order=True)
class _Entry:
    order: tuple[float, int]
    job: Job = field(compare=False)
    then: Callable[[Any], None] = field(compare=False)
    alone: bool = field(compare=False)


class Dispatcher:
    """Runs jobs on a pool or, given none, in this process. No task takes much over `seconds`."""

    def __init__(self, context: Context, pool: Pool | None, seconds: float = 60.0) -> None:
        self.context, self.pool, self.seconds = context, pool, seconds
        self._waiting: list[_Entry] = []
        self._waiting_seconds = 0.0
        self._running = 0
        self._finished: queue.SimpleQueue[tuple[list[_Entry], Outcomes]] = queue.SimpleQueue()
        self._count, self._task = itertools.count(), entry_point()

    def add(
        self, job: Job, then: Callable[[Any], None], rank: float | None = None, alone: bool = False
    ) -> None:
        """Queue a job, and call `then` with its result or `Failure`. A higher rank goes first."""
        order = -(job.seconds if rank is None else rank), next(self._count)
        self._queue(_Entry(order, job, then, alone))

    def drain(self, tick: Callable[[], None] = lambda: None) -> None:
        """Run until no job is left, including those that `then` adds. `tick` is called often."""
        while self._waiting or self._running:
            if self.pool is None:
                batch = self._next_batch(1)
                self._deliver(batch, run_batch(self.context, [e.job for e in batch], self.seconds))
            else:
                self._step(self.pool)
            tick()

    def _step(self, pool: Pool) -> None:
        threads = pool.tend()
        while self._waiting and self._running < 2 * threads + 1:
            batch = self._next_batch(max(threads, 1))
            parts = [self._submit(pool, [part]) for part in batch[0].job.parts()]
            future = self._submit(pool, [entry.job for entry in batch], *parts)
            pool.watch(future, functools.partial(self._finish, batch))
            self._running += 1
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
        self._waiting_seconds += entry.job.seconds

    def _next_batch(self, threads: int) -> list[_Entry]:
        budget = min(_BATCH_SECONDS, self.seconds, max(self._waiting_seconds / (4 * threads), 0.02))
        batch, seconds = list[_Entry](), 0.0
        while self._waiting and len(batch) < _MAX_BATCH:
            entry = self._waiting[0]
            apart = entry.alone or bool(entry.job.parts())
            if batch and (apart or seconds + entry.job.seconds > budget):
                break
            batch.append(heapq.heappop(self._waiting))
            seconds += entry.job.seconds
            if apart:
                break
        self._waiting_seconds -= seconds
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
            entry.then(outcome)
        for entry in batch[len(outcomes) :]:
            self._queue(entry)
