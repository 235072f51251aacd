"""The pods that dask-kubernetes makes of our recipe, started by hand. No cluster is contacted."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
from unittest import mock

import pytest

from sweep.execution.cluster_files import read_cluster_file
from tests.helpers import ROOT, SWEEP, assert_same_study, command, ising_workflow
from tests.services.helpers import PATIENCE, wait_for
from tests.services.networks import hosts

pytestmark = [pytest.mark.services, pytest.mark.filterwarnings("ignore:.*_start. was never")]


def requested_cluster():
    """The DaskCluster resource that the recipe would send to Kubernetes."""
    from dask_kubernetes.operator.kubecluster import kubecluster

    file = read_cluster_file(ROOT / "cluster/kubernetes.toml")
    assert file.kind == "dask_kubernetes.operator.KubeCluster"

    async def create():
        # Being asynchronous, it does not start unless it is awaited.
        cluster = kubecluster.KubeCluster(**file.options, asynchronous=True)
        cluster._instances.discard(cluster)  # or it would be deleted at exit
        with (
            mock.patch.object(kubecluster, "DaskCluster", side_effect=InterruptedError) as sent,
            pytest.raises(InterruptedError),
        ):
            await cluster._create_cluster()
        return sent.call_args.args[0]

    return asyncio.run(create())


def containers():
    """Those of the scheduler and of a worker, as the operator completes them."""
    from dask_kubernetes.operator.controller.controller import build_worker_deployment_spec

    spec = requested_cluster()["spec"]
    worker = build_worker_deployment_spec(
        "group", "ns", "ours", "0", spec["worker"]["spec"], {}, {}
    )
    pods = spec["scheduler"]["spec"], worker["spec"]["template"]["spec"]
    return [pod["containers"][0] for pod in pods]


@contextlib.contextmanager
def started(container, host, scheduler):
    """Do as the kubelet does, with what the Dockerfile adds on the PATH."""
    service = "ours-scheduler.ns.svc.cluster.local"
    given = {x["name"]: x["value"].replace(service, scheduler.address) for x in container["env"]}
    arguments = [re.sub(r"\$\((\w+)\)", lambda name: given[name[1]], x) for x in container["args"]]
    assert (
        "COPY cluster/dask-scheduler /usr/local/bin/" in (ROOT / "cluster/Dockerfile").read_text()
    )
    env = os.environ | given | {"PATH": f"{ROOT / 'cluster'}:{os.environ['PATH']}"}
    with subprocess.Popen([*host.inside, *arguments], env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_the_pods_start_and_compute():
    scheduler, worker = containers()
    ports = {port["name"]: port["containerPort"] for port in scheduler["ports"]}
    probe = scheduler["readinessProbe"]["httpGet"]
    with (
        hosts(3) as (first, second, laptop),
        started(scheduler, first, first) as scheduling,
        started(worker, second, first) as working,
    ):

        def is_ready():
            assert (scheduling.poll(), working.poll()) == (None, None)
            url = f"http://{first.address}:{ports[probe['port']]}{probe['path']}"
            answer = subprocess.run([*laptop.inside, "curl", "-sf", "--max-time", "10", url])
            return answer.returncode == 0 and first.address in second.peers()

        wait_for(is_ready)
        address = f"tcp://{first.address}:{ports['tcp-comm']}"
        run = [*SWEEP, "run", ising_workflow(1e5), "--scheduler", address]
        subprocess.run([*laptop.inside, *run], check=True, timeout=PATIENCE)
    command("run", "study.toml", "--store", "local.zarr", check=True)
    assert_same_study("study.zarr", "local.zarr")


def test_no_run_adopts_the_cluster_of_a_dead_one():
    first, second = requested_cluster(), requested_cluster()
    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert first["spec"]["idleTimeout"] > 0
