"""Making this process fit to hold a Dask scheduler or worker."""

import contextlib
import logging
import sys

_OPEN_FILES = 2**16  # each worker takes up to four of the scheduler's
_STOPPED_LISTENER = "invalid operation on non-started TCPListener"


def prepare_to_host() -> None:
    """Call this before starting a scheduler. Its effects last as long as the process."""
    _allow_open_files()
    logging.getLogger("tornado.application").addFilter(_is_news)
    # It prints a traceback, as mere information, for each message to a worker that has left.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)


def _allow_open_files() -> None:
    """The soft limit is often 1,024, and any process may raise it as far as the hard one."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with contextlib.suppress(ValueError):  # macOS has a further limit
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _is_news(record: logging.LogRecord) -> bool:
    """Dask means to ignore a TLS handshake that breaks off, but fails to once it stops listening.

    We end the workers before their scheduler. Yet a queue ends its jobs in its own time, and
    anyone may knock at a port, so no order rules such a handshake out.
    """
    return not (record.exc_info and str(record.exc_info[1]) == _STOPPED_LISTENER)
