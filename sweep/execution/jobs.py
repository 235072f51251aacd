"""What runs on a worker: a batch of jobs, each of which ends in a result or a `Failure`."""

import functools
import hashlib
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from sweep.errors import (
    DamageError,
    ExpelledError,
    InputError,
    SweepError,
    UnavailableError,
    UnwritableError,
)
from sweep.execution import sandbox
from sweep.execution.allocator import keep_freed_memory
from sweep.text import duration
from sweep.threads import one_blas_thread
from sweep.version import __version__


class Context(Protocol):
    """What all jobs of a run share."""

    @property
    def has_users_code(self) -> bool:
        """If so, jobs run in a child process."""

    def verify(self) -> None:
        """Raise `SweepError` if this worker must not compute."""

    def describe(self, error: BaseException) -> str:
        """An unexpected error, in one line."""


class Job(Protocol):
    """A piece of work that may be repeated without harm.

    One that has a `patience` is interrupted if a user's code keeps it so long past its deadline.
    """

    @property
    def seconds(self) -> float:
        """About how long it takes."""

    def parts(self) -> Sequence["Job"]:
        """Jobs to run first, in parallel. Their results stay on the workers and come to `run`."""

    def run(self, context: Any, deadline: float, *parts: Any) -> Any:
        """Do the work. A long job returns unfinished once `time.monotonic` passes the deadline."""


@dataclass(frozen=True)
class Failure:
    """Why a job has no result. A fatal failure ends the whole run."""

    kind: Literal["fatal", "damage", "input", "error", "killed", "stalled", "unavailable"]
    message: str


@one_blas_thread()
def run_batch(context: Context, jobs: Sequence[Job], seconds: float, *parts: Any) -> list[Any]:
    """The outcomes of as many jobs as could be started in time; at least one."""
    keep_freed_memory()
    deadline = time.monotonic() + seconds
    try:
        context.verify()
    except UnavailableError as error:
        return [_failure(context, error)]
    except (SweepError, OSError) as error:
        return [Failure("fatal", str(error))]
    inputs = [outcomes[0] for outcomes in parts]
    if failures := [outcome for outcome in inputs if isinstance(outcome, Failure)]:
        return failures[:1]
    outcomes: list[Any] = []
    for job in jobs:
        if outcomes and time.monotonic() > deadline:
            break
        run = _run_in_child if context.has_users_code else _run
        outcomes.append(run(context, job, deadline, *inputs))
    return outcomes


def _run(context: Context, job: Job, deadline: float, *inputs: Any) -> Any:
    try:
        return job.run(context, deadline, *inputs)
    except (Exception, SystemExit) as error:
        return _failure(context, error)


def _run_in_child(context: Context, job: Job, deadline: float, *inputs: Any) -> Any:
    patience = getattr(job, "patience", None)
    seconds = patience and max(deadline - time.monotonic(), 0) + patience
    try:
        return sandbox.call(context, _run, job, deadline, *inputs, seconds=seconds)
    except sandbox.DiedError as error:
        return Failure("killed" if error.killed else "error", str(error))
    except TimeoutError:
        return Failure("stalled", f"the model has not returned for {duration(patience or 0)}")


def _failure(context: Context, error: BaseException) -> Failure:
    if isinstance(error, ExpelledError | UnwritableError):
        return Failure("fatal", str(error))
    if isinstance(error, UnavailableError):
        return Failure("unavailable", f"on {socket.gethostname()}: {error}")
    if isinstance(error, DamageError):
        return Failure("damage", str(error))
    if isinstance(error, InputError):
        return Failure("input", str(error))
    return Failure(
        "error", str(error) if isinstance(error, SweepError) else context.describe(error)
    )


@functools.cache
def build() -> str:
    """The version, with a digest of the source, since two checkouts can share a version."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    text = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in sources)
    return f"{__version__} ({hashlib.sha256(text).hexdigest()[:8]})"


def entry_point() -> Callable[..., Any]:
    """The function that Dask calls. Being nested, it travels whole, so that it can report on a
    worker whose package is missing or too different to unpickle anything else."""
    expected = build()

    def task(payload: bytes, *parts: Any) -> Any:
        import importlib
        import pickle

        try:
            jobs = importlib.import_module("sweep.execution.jobs")
            found = jobs.build()
        except (ImportError, AttributeError):
            found = "none that can be imported"
        if found != expected:
            return (
                f"a worker on {socket.gethostname()} has another version of sweep: {found}, "
                f"not {expected}; install the same version everywhere"
            )
        importlib.import_module("sweep.execution.news").send_news()
        return jobs.run_batch(*pickle.loads(payload), *parts)

    return task
