"""Keeping a cluster at its size. Dask does not resubmit a job that the queue has ended."""

import itertools
import math
import re
import threading
import time
from dataclasses import dataclass
from typing import Any

from sweep import retrying
from sweep.errors import SweepError
from sweep.execution.listings import LISTINGS, State

#: Dask must leave lost workers to us: it would cancel a job whose nanny is restarting one.
SETTINGS = {"distributed.deploy.lost-worker-timeout": "100000h"}

_TICK = 0.5  # seconds, as are the next four
_GRACE = 3.0  # without a worker, before a job is asked after
_LISTING_INTERVAL = 30.0  # while jobs are waiting; sites ask for no more calls than that
_FIRST_PAUSE = 2.0  # after a command has failed; the longest is then four minutes
_IDLE_LIMIT = 900.0  # for a running job to bring up a worker, however slow its file system
_MOST_AT_ONCE = 16  # submissions
_STILLBORN_ROUNDS = 3  # of jobs that all end unseen, before their script is taken to be wrong

# Refusals that need no more than time: a limit on the jobs in the queue, or a busy controller.
_PASSING = re.compile(
    r"(Max|Grp)Submit|MAX_JOBS|maximum number of jobs|would exceed .*limit|jobs are allowed"
    r"|job threshold|timed? ?out|temporar|try again|not respond|unable to contact|connect",
    re.IGNORECASE,
)


@dataclass
class _Job:
    """The times are those of `time.monotonic`."""

    id: str | None
    useful: float  # when it last had a worker, or was known to wait for its turn
    has_worked: bool = False
    asked_after: bool = True  # since it last had a worker


class _Backoff:
    """When a command may be tried again. Unlike `retrying.patiently`, this holds nothing up."""

    def __init__(self) -> None:
        self.failures, self.since, self._next, self._reason = 0, 0.0, 0.0, ""

    def is_over(self) -> bool:
        return time.monotonic() >= self._next

    def note_failure(self, reason: str) -> None:
        if not self.failures:
            self.since = time.monotonic()
        self.failures += 1
        self._next = time.monotonic() + retrying.pause(self.failures, _FIRST_PAUSE)
        if reason != self._reason:
            self._reason = reason
            retrying.announce("the queue", reason)


class Replacer:
    """Fills a `SpecCluster` for the length of a `with` block, and replaces the jobs that end.

    A job is given up only on the queue's word, never because the queue is silent. The commands
    run in a thread of their own, so that a slow controller does not starve the workers.
    """

    def __init__(self, cluster: Any, size: dict[str, int]) -> None:
        self._cluster, self._suffixes = cluster, cluster.new_spec.get("group", [""])
        self._wanted = size.get("jobs") or math.ceil(size["n"] / len(self._suffixes))
        self._listing = LISTINGS.get(getattr(cluster.new_spec["cls"], "config_name", ""))
        self._jobs: dict[str, _Job] = {}
        self._names = (f"sweep-{k}" for k in itertools.count())
        self._submitting, self._asking = _Backoff(), _Backoff()
        self._listed = time.monotonic()
        self._at_once, self._stillborn = 1, 0
        self._ever_accepted = self._ever_connected = False
        self._error: Exception | None = None
        self._ended, self._changing = threading.Event(), threading.Lock()

    @property
    def workers(self) -> int:
        """Those that the full cluster has."""
        return self._wanted * len(self._suffixes)

    def __enter__(self) -> "Replacer":
        self._submit()  # a wrong option is reported before any store is made
        threading.Thread(target=self._keep_tending, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        with self._changing:
            self._cluster.sync(self._cancel, list(self._cluster.worker_spec))

    def check(self) -> None:
        """Raise what has kept jobs from being replaced, if anything has."""
        if self._error:
            raise self._error

    def _keep_tending(self) -> None:
        try:
            while not self._ended.wait(_TICK):
                self._give_up(self._find_gone())
                while self._submit():
                    pass
        except Exception as error:
            self._error = error

    def _find_gone(self) -> list[str]:
        workers = list(self._cluster.scheduler_info["workers"].values())
        now, connected = time.monotonic(), {worker["name"] for worker in workers}
        for name, job in self._jobs.items():
            if any(name + suffix in connected for suffix in self._suffixes):
                job.useful, job.asked_after = now, False
                job.has_worked = self._ever_connected = True
        idle = {name: job for name, job in self._jobs.items() if now - job.useful > _GRACE}
        if self._listing is None:
            return [name for name, job in idle.items() if job.has_worked]
        has_news = not all(job.asked_after for job in idle.values())
        is_due = now - self._listed > (_GRACE if has_news else _LISTING_INTERVAL)
        if not (idle and is_due and self._asking.is_over()):
            return []
        try:
            states = self._listing.read()
        except OSError as error:
            self._asking.note_failure(str(error))
            return []
        finally:
            self._listed = time.monotonic()
        self._asking = _Backoff()
        return [name for name, job in idle.items() if _is_gone(job, states.get(job.id or ""), now)]

    def _give_up(self, names: list[str]) -> None:
        self._stillborn += sum(not self._jobs.pop(name).has_worked for name in names)
        if not self._ever_connected and self._stillborn >= _STILLBORN_ROUNDS * self._wanted:
            raise SweepError(
                "the cluster's jobs end before their workers connect; see the job logs"
            )
        with self._changing:
            if names and not self._ended.is_set():
                self._cluster.sync(self._cancel, names)

    def _submit(self) -> bool:
        """Submit a few of the missing jobs: one at first, and after a refusal. Tell if any was."""
        count = min(self._wanted - len(self._jobs), self._at_once)
        with self._changing:
            if not count or not self._submitting.is_over() or self._ended.is_set():
                return False
            ids, refusal = self._cluster.sync(
                self._start, list(itertools.islice(self._names, count))
            )
        self._jobs |= {name: _Job(id, time.monotonic()) for name, id in ids.items()}
        self._ever_accepted |= bool(ids)
        if refusal is None:
            self._submitting, self._at_once = _Backoff(), min(2 * count, _MOST_AT_ONCE)
            return True
        if not self._jobs and not _PASSING.search(refusal) and self._has_lost_patience():
            raise SweepError(f"cannot submit a job: {refusal}")
        self._at_once = 1
        self._submitting.note_failure(refusal)
        return False

    def _has_lost_patience(self) -> bool:
        """A script that was once accepted is sound, so any refusal of it may still pass."""
        waited = time.monotonic() - self._submitting.since if self._submitting.failures else 0
        return not self._ever_accepted or waited > retrying.PATIENCE

    async def _start(self, names: list[str]) -> tuple[dict[str, str | None], str | None]:
        """The ids of the jobs that were accepted, and why any other was not."""
        cluster, refusal = self._cluster, None
        cluster.worker_spec |= dict.fromkeys(names, cluster.new_spec)
        try:
            await cluster
        except Exception as error:
            refusal = " ".join(str(error).rpartition("stderr:")[2].split()) or repr(error)
        ids = {}
        for name in names:
            job = cluster.workers.get(name)
            if job is not None and job.status.name == "running":
                ids[name] = getattr(job, "job_id", None)
            else:
                del cluster.worker_spec[name]
                _mark_closed(cluster.workers.pop(name, None))
        return ids, refusal

    async def _cancel(self, names: list[str]) -> None:
        jobs = [self._cluster.workers.get(name) for name in names]
        for name in names:
            del self._cluster.worker_spec[name]
        await self._cluster
        for job in jobs:
            _mark_closed(job)


def _is_gone(job: _Job, state: State | None, now: float) -> bool:
    job.asked_after = True
    if state == "waiting":  # perhaps again, after preemption
        job.useful = now
    return state is None or now - job.useful > _IDLE_LIMIT


def _mark_closed(job: Any) -> None:
    """dask-jobqueue does not, and a cluster fails to close while any of its jobs looks alive."""
    if job is not None:
        job.status = type(job.status).closed
