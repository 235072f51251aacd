"""A cluster on this machine: TLS on loopback, with one process for each worker.

Workers are plain subprocesses. Unlike Dask's own, they never import the user's script again.
"""

import contextlib
import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from sweep.errors import SweepError
from sweep.execution.hosting import prepare_to_host
from sweep.execution.pool import NO_DASHBOARD, QUIET, Pool
from sweep.execution.sandbox import child_environment


@contextlib.contextmanager
def local_pool(count: int) -> Iterator[Pool]:
    """Start `count` workers, and end them afterwards."""
    prepare_to_host()
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        workers = _Workers(count)  # they import while the scheduler starts
        stack.callback(workers.end)

        import dask.config
        import distributed

        stack.enter_context(dask.config.set(QUIET))
        # The cluster ends its own silence before its last connections have closed.
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        cluster = distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            security=distributed.Security.temporary(),
            dashboard_address=NO_DASHBOARD,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        stack.callback(workers.end)
        keys = cluster.security.get_tls_config_for_role("worker")
        workers.connect({"address": cluster.scheduler_address, "keys": keys, "scratch": scratch})
        yield Pool(client, workers.replace, count)


class _Workers:
    def __init__(self, count: int) -> None:
        self._started = self._failed_starts = 0
        self._settings: dict[str, Any] = {}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        for _ in range(count):
            self._start()

    def connect(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        for name in self._processes:
            self._tell(name)

    def replace(self, connected: int) -> None:
        for name, process in list(self._processes.items()):
            if (status := process.poll()) is not None:
                self._failed_starts = 0 if connected or status < 0 else self._failed_starts + 1
                if self._failed_starts > 20 + 2 * len(self._processes):
                    raise SweepError(f"the local workers keep exiting, with status {status}")
                self._close(self._processes.pop(name))
                self._tell(self._start())

    def end(self) -> None:
        while self._processes:
            self._close(self._processes.popitem()[1])

    def _start(self) -> str:
        name, self._started = f"local-{self._started}", self._started + 1
        self._processes[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", "sweep.execution.worker"],
            stdin=subprocess.PIPE,
            stdout=2,  # what a model prints is no part of the command's data
            bufsize=0,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the client to handle
        )
        return name

    def _tell(self, name: str) -> None:
        """The keys go through the pipe, whose closing also tells a worker that we are gone."""
        if pipe := self._processes[name].stdin:
            with contextlib.suppress(BrokenPipeError):
                pipe.write(json.dumps(self._settings | {"name": name}).encode() + b"\n")

    @staticmethod
    def _close(process: subprocess.Popen[bytes]) -> None:
        with process:
            process.kill()
