"""Keeping a cluster at its size. Dask does not resubmit a job that the queue has ended."""

import subprocess
import time
from collections.abc import Collection
from typing import Any

from sweep.errors import SweepError

# For each kind of job, a command that prints nothing once the job is gone from the queue.
_STATUS = {
    "SLURMJob": "squeue --noheader --jobs",
    "PBSJob": "qstat",
    "SGEJob": "qstat -j",
    "LSFJob": "bjobs -noheader -r -p -s",
    "HTCondorJob": "condor_q -af ClusterId -nobatch",
}
#: Dask must leave lost workers to us: it would cancel the job that has taken over their name.
SETTINGS = {"distributed.deploy.lost-worker-timeout": "100000h"}
_GRACE = 3.0  # seconds for a job's own nanny to restart a worker
_FIRST_QUERY = 5.0  # seconds; later ones are further apart, to spare the queue's controller


class Replacer:
    """Scales a `SpecCluster`, and replaces each job whose workers are gone or never came."""

    def __init__(self, cluster: Any, size: dict[str, int]) -> None:
        self._cluster, self._size = cluster, size
        self._seen: dict[Any, float] = {}  # when a job last had a worker connected
        self._queries: dict[Any, tuple[float, float]] = {}  # when it was submitted, and asked after
        self._stillborn = 0
        self._ever_connected = False
        self._scale()

    def replace(self, connected: Collection[str]) -> None:
        now, gone = time.monotonic(), []
        for name, spec in list(self._cluster.worker_spec.items()):
            if any(f"{name}{suffix}" in connected for suffix in spec.get("group", [""])):
                self._seen[name], self._ever_connected = now, True
            elif now - self._seen.get(name, now) > _GRACE:
                gone.append(name)
            elif name not in self._seen and self._left_queue(name, now):
                gone.append(name)
                self._stillborn += 1
        if not self._ever_connected and self._stillborn >= 3 * len(self._cluster.worker_spec) > 0:
            raise SweepError(
                "the cluster's jobs end before their workers connect; see the job logs"
            )
        for name in gone:
            del self._cluster.worker_spec[name]
            self._seen.pop(name, None)
            self._queries.pop(name, None)
        if gone:
            self._scale()

    def _scale(self) -> None:
        try:
            self._cluster.sync(self._scale_in_loop)
        except Exception as error:
            for job in self._cluster.workers.values():
                if job.status.name == "created":  # Dask cannot close while one is left so
                    job.status = type(job.status).failed
            if not self._ever_connected:  # later, a refusal may pass, and is tried again
                reason = str(error).strip().rpartition("stderr:")[2].strip()
                raise SweepError(f"cannot submit a job: {reason}") from None

    async def _scale_in_loop(self) -> None:
        await self._cluster  # closes the jobs that are gone, whose names the new ones take
        self._cluster.scale(**self._size)
        await self._cluster

    def _left_queue(self, name: Any, now: float) -> bool:
        submitted, asked = self._queries.setdefault(name, (now, now))
        if now - asked < min(max(_FIRST_QUERY, asked - submitted), 600):
            return False
        self._queries[name] = submitted, now
        job = self._cluster.workers.get(name)
        if (command := _STATUS.get(type(job).__name__)) is None or job.job_id is None:
            return job is None or command is not None
        found = subprocess.run([*command.split(), job.job_id], capture_output=True, check=False)
        return not found.stdout.strip()
