import os
import secrets

import pytest

from tests.services.helpers import BrakedStudy, output, slurm_jobs, wait_for


@pytest.fixture
def study():
    return BrakedStudy()


@pytest.fixture
def slurm():
    """Whatever happens, the test leaves nothing in the queue."""
    yield
    for name in "sweep-driver", "dask-worker":
        if jobs := slurm_jobs(name):
            output("scancel", *jobs)
        wait_for(lambda name=name: not slurm_jobs(name))


@pytest.fixture
def new_url():
    """Gives a fresh place in the test's bucket, having made sure that it is no real one."""
    settings = {
        "s3": ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID"),
        "az": ("AZURE_STORAGE_ENDPOINT", "AZURE_STORAGE_ACCOUNT_NAME"),
    }

    def new_url(scheme):
        endpoint, account = (os.environ[name] for name in settings[scheme])
        assert endpoint.startswith("http://127.0.0.1:")
        assert account == "dummy"
        return f"{scheme}://sweep/{secrets.token_hex(4)}/study.zarr"

    return new_url
