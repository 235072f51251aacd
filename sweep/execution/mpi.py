"""One MPI allocation as a cluster: rank 0 schedules, rank 1 is the client, the rest work."""

import asyncio
import contextlib
import importlib
import logging
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

from sweep.errors import InputError
from sweep.execution.cluster_files import ClusterFile
from sweep.execution.hosting import prepare_to_host
from sweep.execution.pool import NO_DASHBOARD, QUIET

_CLIENT = 1  # its rank
_LEAVING_SECONDS = 30.0  # that a rank gets to leave in good order


@contextlib.contextmanager
def mpi_client(file: ClusterFile) -> Iterator[Any]:
    """The client, on rank 1. The other ranks serve until it is done, and then exit."""
    import dask.config
    import distributed

    try:
        dask_mpi, mpi = map(importlib.import_module, ("dask_mpi", "mpi4py.MPI"))
    except (ImportError, RuntimeError):
        raise InputError("class: dask_mpi needs an MPI library and metropolis-sweep[mpi]") from None
    world = mpi.COMM_WORLD
    if world.size < 3:
        raise InputError("class: dask_mpi needs at least 3 ranks; start the command with mpirun")

    # The keys travel by MPI, and are never kept in a file.
    keys = (
        distributed.Security.temporary().get_tls_config_for_role("client")
        if not world.rank
        else None
    )
    keys = world.bcast(keys)
    tls = {
        "distributed.comm.require-encryption": True,
        "distributed.comm.tls.ca-file": keys["ca_file"],
    }
    for role in ("scheduler", "worker", "client"):
        tls |= {f"distributed.comm.tls.{role}.{part}": keys[part] for part in ("key", "cert")}
    dask.config.set(tls if file.dashboard else tls | QUIET)
    prepare_to_host()
    if world.rank != _CLIENT:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, _wait_for_the_client)

    options = {"memory_limit": 0, "worker_options": {"dashboard_address": NO_DASHBOARD}}
    dashboard = {
        "dashboard": bool(file.dashboard),
        "dashboard_address": file.dashboard or NO_DASHBOARD,
    }
    options |= dashboard | file.options
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        if not dask_mpi.initialize(**options, protocol="tls", exit=False):
            raise SystemExit(0)
        client = distributed.Client(dask.config.get("scheduler_address"), set_as_default=False)
        try:
            client.wait_for_workers(world.size - 2)
            yield client
        finally:
            shut_down(client)


def _wait_for_the_client(number: int, _: Any) -> None:
    """A signal comes to all ranks at once, but the client needs the others until it has stopped."""
    last_resort = threading.Timer(_LEAVING_SECONDS, os._exit, [128 + number])
    last_resort.daemon = True
    last_resort.start()


def shut_down(client: Any) -> None:
    """End the workers, and only then their scheduler.

    `Client.shutdown` alone ends both at once, while workers still connect for their heartbeats.
    """
    if client.status == "running":
        with contextlib.suppress(OSError):  # the scheduler's rank is gone already
            client.run_on_scheduler(_dismiss_workers)
            client.shutdown()
    client.close()


async def _dismiss_workers(dask_scheduler: Any) -> None:
    """A worker closes all its other connections before the one that keeps it on the list."""
    for address in list(dask_scheduler.workers):
        # This is `close_worker`, without the wait for a task whose result nobody wants.
        dask_scheduler.worker_send(address, {"op": "close", "executor_wait": False})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LEAVING_SECONDS):
            while dask_scheduler.workers:
                await asyncio.sleep(0.01)
