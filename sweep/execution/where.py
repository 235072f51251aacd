"""Where to compute: this machine, a given client or scheduler, or a cluster from a file."""

import contextlib
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from sweep.errors import InputError, SweepError
from sweep.execution.cluster_files import MPI, ClusterFile, cluster_pool, read_cluster_file
from sweep.execution.local import local_pool
from sweep.execution.pool import Pool
from sweep.values import scalar

_Local = Annotated[int, Interval(ge=1, le=4096)]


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
            with cluster_pool(self.cluster) as pool:
                yield pool
        else:
            from dask.system import CPU_COUNT

            with local_pool(self.workers or max(min(CPU_COUNT, most), 1)) as pool:
                yield pool


@contextlib.contextmanager
def _connect(address: str) -> Iterator[Any]:
    import distributed

    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SweepError(f"cannot reach the scheduler at {address}: {error}") from None
        with client:
            yield client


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
