"""A driver and the workers of its Slurm jobs, each on a host with a network of its own."""

import os
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import SWEEP
from tests.services.helpers import executable, output, slurm_jobs, small_queue
from tests.services.networks import hosts

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("slurm")]

# It asks for the scheduler's identity, and prints whether it got it.
CLIENT = """
import sys
import distributed

address, *files = sys.argv[1:]
keys = dict(zip(["tls_ca_file", "tls_client_cert", "tls_client_key"], files))
security = distributed.Security(**keys) if files else distributed.Security.temporary()
try:
    with distributed.Client(address, security=security, timeout=60):
        print("admitted")
except (OSError, distributed.comm.core.FatalCommClosedError):
    print("refused")
"""


@pytest.fixture
def site(monkeypatch):
    """A login node and two compute nodes. Each job takes a compute node that is free."""
    with hosts(3) as (login, *nodes):
        os.mkdir("bin")
        for name in "sbatch", "scancel", "squeue":  # the controller is on our own loopback
            enter = f"nsenter --net=/proc/{os.getpid()}/ns/net"
            executable(f"bin/{name}", f'exec {enter} {shutil.which(name)} "$@"')
        executable(
            "bin/python-on-a-node",
            f"while sleep 0.2; do for node in {' '.join(node.name for node in nodes)}; do\n"
            "  exec 9>bin/$node.lock\n"
            f'  flock -n 9 && exec ip netns exec $node {sys.executable} "$@"\n'
            "done; done",
        )
        monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
        yield login, nodes


def test_a_worker_is_cut_off_for_a_while(site, study):
    login, nodes = site
    changes = {
        '# interface = "ib0"': 'interface = "ib0"',
        '# account = "my-project"': 'python = "bin/python-on-a-node"',
    }
    file = small_queue("slurm.toml", changes, jobs=2)

    def wait_until_all_work():
        study.wait_for(lambda: login.peers() >= {node.address for node in nodes})
        study.wait_for_progress(of=np.all)

    with study.running("--cluster", file, program=[*login.inside, *SWEEP]):
        wait_until_all_work()
        jobs = set(slurm_jobs())
        script = output("scontrol", "write", "batch_script", min(jobs), "-")
        (address,) = re.findall(rf"tls://{login.address}:\d+", script)
        keys = [re.search(rf"--tls-{name} (\S+)", script)[1] for name in ("ca-file", "cert", "key")]
        client = [*nodes[0].inside, sys.executable, "-c", CLIENT, address]
        assert output(*client, *keys) == "admitted"
        assert output(*client) == "refused"

        # A short cut, which TCP bridges.
        nodes[0].plug("down")
        time.sleep(3)
        nodes[0].plug("up")
        wait_until_all_work()

        # A long one. The worker still sees the store, while its chain is given to the other.
        nodes[0].plug("down")
        study.wait_for(lambda: set(slurm_jobs()) - jobs)
        study.wait_for_progress(of=np.all)
        nodes[0].plug("up")
        wait_until_all_work()
        study.finish()
    study.assert_as_if_undisturbed()


def test_the_default_route_is_no_way_to_the_driver(site):
    """The control: the test above cannot pass unless `interface` is heeded."""
    login, nodes = site
    guess = "from distributed.utils import get_ip; print(get_ip())"
    address = output(*login.inside, sys.executable, "-c", guess)
    assert address != login.address
    route = output(*nodes[0].inside, "ip", "route", "get", address)
    assert "dev eth0" in route
