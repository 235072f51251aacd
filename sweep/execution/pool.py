"""A Dask client, with whatever keeps its workers alive."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from sweep.errors import SweepError
from sweep.execution.jobs import Failure
from sweep.execution.news import listen_for_news

#: Settings for every scheduler and worker that we start. Dask always opens an HTTP port; with no
#: routes, and on loopback, it serves nothing.
QUIET = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.work-stealing-interval": "200ms",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.tick.interval": "5s",
    "distributed.admin.tick.cycle": "30s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.large-graph-warning-threshold": "1GB",
}
NO_DASHBOARD = "127.0.0.1:0"

Outcomes = list[Any] | Failure

_LOST = "the connection to the Dask scheduler was lost"


class Pool:
    """`replace` is told the number of connected workers, and replaces any that are gone."""

    def __init__(
        self,
        client: Any,
        replace: Callable[[int], None] | None = None,
        expected: int = 0,
    ) -> None:
        self.client, self._replace, self._expected = client, replace, expected
        self.workers = self._threads = 0
        self._next_look = 0.0
        if client.status == "running":  # or else `tend` says what is wrong
            listen_for_news(client)

    def tend(self) -> int:
        """Look after the workers, and return the number of threads to feed."""
        if self.client.status != "running":
            raise SweepError(_LOST)
        if (now := time.monotonic()) >= self._next_look:
            try:
                workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
            except OSError:
                raise SweepError(_LOST) from None
            self.workers, self._threads = len(workers), sum(w["nthreads"] for w in workers)
            self._next_look = now + max(0.5, 50 * (time.monotonic() - now))
            if self._replace:
                self._replace(self.workers)
        return max(self._threads, self._expected)

    def watch(self, future: Any, deliver: Callable[[Outcomes], None]) -> None:
        """Call `deliver`, from another thread, with what a task returned or why it did not.

        A result can die with its worker. Waiting for it here would keep us from replacing that.
        """

        async def fetch() -> None:
            deliver(await self._outcomes(future))

        self.client.loop.add_callback(fetch)

    async def _outcomes(self, future: Any) -> Outcomes:
        from distributed import KilledWorker

        try:
            outcomes: list[Any] | str = await self.client.gather(future, asynchronous=True)
        except KilledWorker:
            return Failure("killed", "every worker that ran it died; is it out of memory?")
        except (CancelledError, OSError):
            return Failure("fatal", _LOST)
        except (Exception, SystemExit) as error:
            return Failure("error", f"{type(error).__name__}: {error}")
        return Failure("fatal", outcomes) if isinstance(outcomes, str) else outcomes
