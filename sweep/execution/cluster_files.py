"""A Dask cluster class that a TOML file names: reading the file, and starting it safely."""

import contextlib
import logging
import os
import pkgutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from sweep.errors import InputError, SweepError
from sweep.execution.hosting import prepare_to_host
from sweep.execution.pool import NO_DASHBOARD, QUIET, Pool
from sweep.execution.queues import SETTINGS, Replacer
from sweep.values import read_toml, scalar, table

MPI = "dask_mpi"
_Workers = Annotated[int, Interval(ge=1, le=10**6)]


@dataclass(frozen=True)
class ClusterFile:
    """A cluster class with its options and size."""

    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    size: dict[str, int] = field(default_factory=dict)  # the arguments of `scale`
    insecure: bool = False
    dashboard: str | None = None


def read_cluster_file(path: Path) -> ClusterFile:
    """A cluster file's content."""
    content = read_toml(path)
    try:
        table("", content, ("class", "workers", "jobs", "insecure", "dashboard", "options"))
        if "class" not in content:
            raise InputError('class: it is missing; for example, "dask_jobqueue.SLURMCluster"')
        kind = scalar("class", content["class"], str)
        sizes = {
            key: scalar(key, content[key], _Workers)
            for key in ("workers", "jobs")
            if key in content
        }
        options = scalar("options", content.get("options", {}), dict)
        if len(sizes) > 1 or not (sizes or kind.startswith(MPI) or "n_workers" in options):
            raise InputError("workers, jobs: give exactly one of them")
        return ClusterFile(
            kind,
            options,
            {"n" if key == "workers" else key: size for key, size in sizes.items()},
            scalar("insecure", content.get("insecure", False), bool),
            scalar("dashboard", content.get("dashboard"), str | None),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@contextlib.contextmanager
def cluster_pool(file: ClusterFile) -> Iterator[Pool]:
    import dask.config
    import distributed

    try:
        kind = pkgutil.resolve_name(file.kind)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"class: cannot import {file.kind}: {error}") from None
    prepare_to_host()
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS if file.dashboard else SETTINGS | QUIET))
        try:
            cluster = stack.enter_context(kind(**_safe_options(kind, file, stack)))
        except Exception as error:
            refused = InputError if isinstance(error, TypeError | ValueError) else SweepError
            raise refused(f"cannot start {file.kind}: {str(error).splitlines()[0]}") from None
        if not (file.insecure or cluster.scheduler_address.startswith(("tls://", "gateway://"))):
            raise InputError(
                f"{file.kind} gave the address {cluster.scheduler_address}, where anyone who "
                "reaches it can run code as you; set up TLS, or say insecure = true in the file"
            )
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        if file.size and isinstance(cluster, distributed.SpecCluster):
            replacer = stack.enter_context(Replacer(cluster, file.size))
            yield Pool(client, lambda _: replacer.check(), replacer.workers)
        else:
            if file.size:  # Kubernetes and Gateway replace workers by themselves
                cluster.scale(*file.size.values())
            yield Pool(client)


def _safe_options(kind: Any, file: ClusterFile, stack: contextlib.ExitStack) -> dict[str, Any]:
    """The file's options, with TLS and without a dashboard for the classes that we know."""
    import dask.config
    import distributed

    ancestors = {base.__name__ for base in getattr(kind, "__mro__", ())}
    options, address = dict(file.options), file.dashboard or NO_DASHBOARD
    makes_keys = options.get("security", True) is True
    if ancestors & {"JobQueueCluster", "LocalCluster"}:
        if level := options.setdefault("silence_logs", logging.CRITICAL):
            # The cluster ends its own silence before its last connections have closed.
            stack.enter_context(distributed.utils.silence_logging_cmgr(level))
        if makes_keys:
            options["security"] = distributed.Security.temporary()
        options["security"] = options["security"] or None
    if "LocalCluster" in ancestors:
        defaults: dict[str, Any] = {"n_workers": 0} if file.size else {}
        defaults |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": address}
        return defaults | {"worker_dashboard_address": NO_DASHBOARD} | options
    if "JobQueueCluster" in ancestors:
        job = options.get("job_cls") or kind.job_cls
        site = dask.config.get(f"jobqueue.{options.get('config_name') or job.config_name}", {})
        options |= _queue_options(options, site, file.dashboard)
        if makes_keys:
            folder = _setting("shared_temp_directory", options, site) or os.getcwd()
            _write_worker_keys(options["security"], folder, stack)
    return options


def _setting(name: str, options: dict[str, Any], site: dict[str, Any]) -> Any:
    """The cluster file's value, or else that in the site's ``jobqueue.yaml``."""
    return options.get(name, site.get(name.replace("_", "-"), site.get(name)))


def _queue_options(
    options: dict[str, Any], site: dict[str, Any], dashboard: str | None
) -> dict[str, Any]:
    """dask-jobqueue ignores the site's value of any argument that we pass, so ours include it."""

    def listed(name: str, older_name: str) -> list[str]:
        return list(_setting(name, options, site) or _setting(older_name, options, site) or ())

    scheduler = dict(_setting("scheduler_options", options, site) or {})
    scheduler |= {"dashboard": bool(dashboard), "dashboard_address": dashboard or NO_DASHBOARD}
    quiet = ["--no-dashboard", "--dashboard-address", NO_DASHBOARD]
    routes = "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"
    return {
        "scheduler_options": scheduler | options.get("scheduler_options", {}),
        "worker_extra_args": [*quiet, *listed("worker_extra_args", "extra")],
        "job_script_prologue": [*listed("job_script_prologue", "env_extra"), routes],
        "processes": options.get("processes", _setting("cores", options, site)),
    }


def _write_worker_keys(security: Any, folder: str, stack: contextlib.ExitStack) -> None:
    """Put the workers' keys in files of mode 0600, which last as long as the `stack`.

    dask-jobqueue would write them itself, but leaves their removal to the garbage collector.
    """
    folder = os.path.expanduser(os.path.expandvars(folder))
    for name in "tls_ca_file", "tls_worker_cert", "tls_worker_key":
        handle, path = tempfile.mkstemp(prefix=f".dask-jobqueue.{name}.", dir=folder)
        stack.callback(Path(path).unlink, missing_ok=True)
        with open(handle, "w") as file:
            file.write(getattr(security, name))
        setattr(security, name, path)
