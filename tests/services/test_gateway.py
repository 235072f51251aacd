"""A real Dask Gateway, with the store in a bucket as it is in a cloud."""

import os

import pytest
from distributed import Client

from tests.helpers import assert_same_study, command, ising_workflow
from tests.services.helpers import kill_with_children, shipped, wait_for

pytestmark = pytest.mark.services


def cluster_file(workers, address=None, more=""):
    changes = {
        "workers = 64": f"workers = {workers}",
        "https://gateway.example.org": address or os.environ["GATEWAY_ADDRESS"],
        "# worker_cores = 1": more,
    }
    return shipped("gateway.toml", changes)


@pytest.fixture
def gateway():
    """Whatever happens, the test leaves no cluster behind."""
    from dask_gateway import Gateway

    yield (gateway := Gateway(os.environ["GATEWAY_ADDRESS"]))
    for cluster in gateway.list_clusters():
        gateway.stop_cluster(cluster.name)


def test_a_study_runs_and_its_cluster_ends(gateway, new_url):
    url = new_url("s3")
    done = command("run", ising_workflow(1e5), "--store", url, "--cluster", cluster_file(2))
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    wait_for(lambda: not gateway.list_clusters())
    command("run", "study.toml", check=True)
    assert_same_study(url, "study.zarr")


def test_a_lost_worker_is_replaced(gateway, new_url, study):
    study.store = new_url("s3")
    with study.running("--cluster", cluster_file(1)):
        study.wait_for_progress()
        (cluster,) = (gateway.get_cluster(listed.name) for listed in gateway.list_clusters())
        with Client(cluster.scheduler_address, security=cluster.security) as client:
            (nanny,) = client.run(os.getppid).values()
        kill_with_children(nanny)
        study.finish()
    study.assert_as_if_undisturbed()


@pytest.mark.parametrize(
    ("mistake", "named"),
    [({"address": "http://127.0.0.1:1"}, "127.0.0.1:1"), ({"more": "colour = 1"}, "colour")],
)
def test_a_mistake_gets_a_short_message(gateway, mistake, named):
    done = command("run", ising_workflow(100), "--cluster", cluster_file(1, **mistake))
    assert done.returncode in (1, 2)
    assert named in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not gateway.list_clusters()
