"""One MPI allocation as a cluster: rank 0 schedules, rank 1 is the client, the rest work."""

import contextlib
import importlib
import logging
from collections.abc import Iterator
from typing import Any

from sweep.errors import InputError
from sweep.execution.cluster_files import ClusterFile
from sweep.execution.pool import NO_DASHBOARD, QUIET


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
    logging.getLogger("distributed").setLevel(logging.CRITICAL)

    options = {"memory_limit": 0, "worker_options": {"dashboard_address": NO_DASHBOARD}}
    dashboard = {
        "dashboard": bool(file.dashboard),
        "dashboard_address": file.dashboard or NO_DASHBOARD,
    }
    if not dask_mpi.initialize(**options | dashboard | file.options, protocol="tls", exit=False):
        raise SystemExit(0)
    client = distributed.Client(dask.config.get("scheduler_address"), set_as_default=False)
    try:
        client.wait_for_workers(world.size - 2)
        yield client
    finally:
        client.shutdown()
