"""Where to compute: this machine, a given client or scheduler, or a cluster class from a file."""

import contextlib
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sweep.errors import InputError, SweepError
from sweep.execution.local import local_pool
from sweep.execution.pool import NO_DASHBOARD, QUIET, Pool
from sweep.execution.queues import SETTINGS, Replacer

MPI = "dask_mpi"


@dataclass(frozen=True)
class ClusterFile:
    """A cluster class with its options and size."""

    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    size: dict[str, int] = field(default_factory=dict)  # the arguments of `scale`
    insecure: bool = False
    dashboard: str | None = None


@dataclass(frozen=True)
class Where:
    """At most one of these is given."""

    client: Any = None
    workers: int | None = None
    scheduler: str | None = None
    cluster: ClusterFile | None = None

    @property
    def chosen(self) -> bool:
        return any(option is not None for option in vars(self).values())

    @contextlib.contextmanager
    def pool(self, most: int) -> Iterator[Pool]:
        """Start or connect. `most` is the number of workers that the job could keep busy."""
        if self.client is not None:
            yield Pool(self.client)
        elif self.scheduler is not None:
            with _connect(self.scheduler) as client:
                yield Pool(client)
        elif self.cluster is not None:
            with _cluster_pool(self.cluster) as pool:
                yield pool
        else:
            from dask.system import CPU_COUNT

            with local_pool(self.workers or max(min(CPU_COUNT, most), 1)) as pool:
                yield pool


@contextlib.contextmanager
def _connect(address: str) -> Iterator[Any]:
    import distributed

    library: Any = distributed
    with library.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            client = library.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SweepError(f"cannot reach the scheduler at {address}: {error}") from None
        with client:
            yield client


@contextlib.contextmanager
def _cluster_pool(file: ClusterFile) -> Iterator[Pool]:
    import dask.config
    import distributed

    library: Any = distributed
    try:
        kind = pkgutil.resolve_name(file.kind)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"class: cannot import {file.kind}: {error}") from None
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS if file.dashboard else SETTINGS | QUIET))
        try:
            cluster = stack.enter_context(kind(**_safe_options(kind, file)))
        except Exception as error:
            refused = InputError if isinstance(error, TypeError | ValueError) else SweepError
            raise refused(f"cannot start {file.kind}: {str(error).splitlines()[0]}") from None
        if not (file.insecure or cluster.scheduler_address.startswith(("tls://", "gateway://"))):
            raise InputError(
                f"{file.kind} gave the address {cluster.scheduler_address}, where anyone who "
                "reaches it can run code as you; set up TLS, or say insecure = true in the file"
            )
        client = stack.enter_context(library.Client(cluster, set_as_default=False))
        if file.size and isinstance(cluster, library.SpecCluster):
            yield Pool(client, Replacer(cluster, file.size).replace)
        else:
            if file.size:  # Kubernetes and Gateway replace workers by themselves
                cluster.scale(*file.size.values())
            yield Pool(client)


def _safe_options(kind: Any, file: ClusterFile) -> dict[str, Any]:
    """The file's options, with TLS and without a dashboard for the classes that we know."""
    import distributed

    library: Any = distributed
    ancestors = {base.__name__ for base in getattr(kind, "__mro__", ())}
    options, address = dict(file.options), file.dashboard or NO_DASHBOARD
    if ancestors & {"JobQueueCluster", "LocalCluster"}:
        options.setdefault("silence_logs", logging.CRITICAL)
        if options.get("security", True) is True:
            options["security"] = library.Security.temporary()
        options["security"] = options["security"] or None
    if "LocalCluster" in ancestors:
        defaults: dict[str, Any] = {"n_workers": 0} if file.size else {}
        defaults |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": address}
        return defaults | {"worker_dashboard_address": NO_DASHBOARD} | options
    if "JobQueueCluster" in ancestors:
        scheduler = {"dashboard": bool(file.dashboard), "dashboard_address": address}
        options["scheduler_options"] = scheduler | options.get("scheduler_options", {})
        quiet = ["--no-dashboard", "--dashboard-address", NO_DASHBOARD]
        options["worker_extra_args"] = quiet + options.get("worker_extra_args", [])
        routes = "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"
        options["job_script_prologue"] = [*options.get("job_script_prologue", []), routes]
        options.setdefault("shared_temp_directory", os.getcwd())  # the key files have mode 0600
        options.setdefault("processes", options.get("cores"))
        options.setdefault("python", sys.executable)
    return options
