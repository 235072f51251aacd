"""The one policy for faults that pass: of a file system, a bucket, a queue or a worker.

Whatever failed is tried again, after pauses that double. Faults that only a person can mend, such
as a full quota or a missing permission, are reported at once.
"""

import errno
import logging
import random
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import tenacity

from sweep.errors import UnavailableError
from sweep.text import duration

T = TypeVar("T")

PATIENCE = 1800.0  # seconds; a file server's failover or reboot takes several minutes
BRIEF_PATIENCE = 3.0  # where nothing would be lost by giving up
FIRST_PAUSE = 0.1  # seconds
ATTEMPTS = 3  # at a job that loses its worker, without progress in between
_DOUBLINGS = 7  # so the longest pause is 13 s, well within the silence that ends a claim
_QUIET_SECONDS = 10.0  # after which the user is told
_QUIET_FAILURES = 7  # quick ones, whose pauses take about as long

# What NFS, Lustre and GPFS answer while a server is away, or once a file was replaced under its
# reader; and what a crowded node answers. They go by name, since not every system has them all.
_PASSING = {
    *("ESTALE", "EIO", "EREMOTEIO", "ECOMM", "ESHUTDOWN", "ETIMEDOUT", "EINTR", "EAGAIN", "EBUSY"),
    *("ENOTCONN", "ECONNRESET", "ECONNABORTED", "ECONNREFUSED", "EHOSTDOWN", "EHOSTUNREACH"),
    *("ENETDOWN", "ENETUNREACH", "ENETRESET", "ENOLCK", "ENOBUFS", "ENOMEM", "ENFILE", "EMFILE"),
}
_jitter = random.SystemRandom()  # leaves the generator of a user's program alone


def pause(failures: int, first: float) -> float:
    """The seconds to wait after so many failures in a row. Chance keeps workers out of step."""
    return first * 2.0 ** min(failures - 1, _DOUBLINGS) * _jitter.uniform(0.5, 1)


def announce(place: str, reason: str) -> None:
    """Tell the user why nothing seems to happen."""
    logging.getLogger("sweep").warning("Waiting for %s: %s", place, reason)


def patiently(place: str, action: Callable[[], T], briefly: bool = False) -> T:
    """Repeat an action until no passing fault stops it, or raise `UnavailableError`.

    Cleaning up after Ctrl-C, or after such an error, is always tried only briefly.
    """
    briefly = briefly or isinstance(sys.exception(), KeyboardInterrupt | UnavailableError)
    began = time.monotonic()
    try:
        return action()  # setting up the retries takes longer than reading a small file
    except OSError as error:
        if not _may_pass(error):
            raise
        if time.monotonic() - began > _QUIET_SECONDS:  # a mute server fails only after a long wait
            announce(place, str(error.strerror))
    patience = BRIEF_PATIENCE if briefly else PATIENCE

    def reason(state: tenacity.RetryCallState) -> str:
        return str(getattr(state.outcome and state.outcome.exception(), "strerror", ""))

    def before_pause(state: tenacity.RetryCallState) -> None:
        if state.attempt_number == _QUIET_FAILURES:
            announce(place, reason(state))

    def give_up(state: tenacity.RetryCallState) -> None:
        raise UnavailableError(f"{place}: {reason(state)}; gave up after {duration(patience)}")

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=lambda state: pause(state.attempt_number, FIRST_PAUSE),
        stop=tenacity.stop_after_delay(patience),
        before_sleep=before_pause,
        retry_error_callback=give_up,
    )(action)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, OSError) and errno.errorcode.get(error.errno or 0) in _PASSING
