"""The options that say where to compute, checked."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from sweep.errors import InputError
from sweep.execution.clusters import MPI, ClusterFile, Where
from sweep.study.values import read_toml, scalar, table

_Workers = Annotated[int, Interval(ge=1, le=10**6)]
_Local = Annotated[int, Interval(ge=1, le=4096)]


@contextlib.contextmanager
def compute_on(
    client: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: str | os.PathLike[str] | None = None,
) -> Iterator[Where]:
    """Check the options. Under MPI, only the client's rank gets past this."""
    given = {"client": client, "workers": workers, "scheduler": scheduler, "cluster": cluster}
    if len(named := [name for name, option in given.items() if option is not None]) > 1:
        raise InputError(f"{', '.join(named)}: give only one of them")
    file = None if cluster is None else read_cluster_file(Path(cluster).expanduser())
    if file and file.kind.partition(".")[0] == MPI:
        from sweep.execution.mpi import mpi_client

        with mpi_client(file) as client:
            yield Where(client)
    else:
        yield Where(
            client, None if workers is None else scalar("workers", workers, _Local), scheduler, file
        )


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
