"""Keeping BLAS to one thread while our code runs.

Our matrices are too small to gain from threads, and on a busy machine BLAS threads spin while they
wait for each other, at many times the CPU cost of the work itself.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


@functools.cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done once, with numpy's and scipy's."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context, or as ``@one_blas_thread()`` a decorator, that restores the user's setting.

    The setting may be one for the whole process. A caller that finds it at 1 leaves it alone, since
    that may be another thread's limit, which must not be "restored" after that thread has left.
    """
    with ExitStack() as limit:
        with _lock:
            threaded = [x.filepath for x in _blas().lib_controllers if x.num_threads != 1]
            limit.enter_context(_blas().select(filepath=threaded).limit(limits=1))
        yield
