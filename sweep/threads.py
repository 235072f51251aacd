"""Keeping BLAS to one thread while our code runs in the caller's process.

Our matrices are too small to gain from threads, and on a busy machine BLAS threads spin while they
wait for each other, at many times the CPU cost of the work itself.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so the first caller in sets it and the last out lifts it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), 0


@functools.cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done once, with both of them loaded."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context, or as ``@one_blas_thread()`` a decorator, that restores the user's setting."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_blas().limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
