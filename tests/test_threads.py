"""Our calls keep BLAS to one thread, and leave the user's setting as it was."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import sweep
from sweep.execution.jobs import run_batch
from sweep.threads import one_blas_thread
from tests.helpers import autoregressive

X, MATRIX = autoregressive(0.5, 2000, 0), [[0.9, 0.1], [0.2, 0.8]]
BLAS = ThreadpoolController().select(user_api="blas")


def threads():
    return {library["num_threads"] for library in BLAS.info()}


@pytest.fixture(autouse=True)
def _the_user_has_three_threads():
    with BLAS.limit(limits=3):
        yield


def threads_in(function, call):
    """The settings with which `call` enters any function of that name."""
    seen = set()

    def watch(frame, event, _):
        if event == "call" and frame.f_code.co_name == function:
            seen.update(threads())

    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(None)
    return seen


@pytest.mark.parametrize(
    ("function", "call"),
    [
        ("bin_chain", lambda: sweep.analyze(X)),
        ("_bins", lambda: sweep.analyze(X).blocking),
        ("_bins", lambda: sweep.analyze(X).thinning),
        ("_bins", lambda: sweep.analyze(X).autocorrelation()),
        ("solve", lambda: sweep.exact.tau_int(MATRIX, [0, 1])),
        ("eigvals", lambda: sweep.exact.second_eigenvalue(MATRIX)),
    ],
)
def test_calls_use_one_thread(function, call):
    assert threads_in(function, call) == {1}
    assert threads() == {3}


def test_other_calls_do_not():
    assert threads_in("eigvals", lambda: np.linalg.eigvals(MATRIX)) == {3}


def test_jobs_use_one_thread():
    job = SimpleNamespace(run=lambda *_: threads())
    assert run_batch(SimpleNamespace(verify=lambda: None, has_users_code=False), [job], 1) == [{1}]


def test_the_setting_survives_an_error():
    with pytest.raises(sweep.InputError):
        sweep.analyze([])
    assert threads() == {3}


def test_the_setting_survives_calls_that_overlap():
    entered, first_left = threading.Event(), threading.Event()

    @one_blas_thread()
    def second():
        inside = threads()
        entered.set()
        first_left.wait(60)
        return inside

    with ThreadPoolExecutor(1) as pool:
        with one_blas_thread():
            late = pool.submit(second)
            entered.wait(60)
        first_left.set()
        assert late.result() == {1}
    assert threads() == {3}
