"""Trying a user's code in a child process first, where this process has to run it too.

A crash or a hang then ends in a message. An exception is left for this process to meet and report.
"""

import contextlib
import os
import pickle
from collections.abc import Callable
from typing import Any

from sweep.errors import InputError
from sweep.execution import sandbox
from sweep.text import duration
from sweep.workflow.user_models import pickled


def dry_run(what: str, seconds: float, function: Callable[..., Any], *arguments: Any) -> None:
    """Refuse `what` if the call ends its process, or goes so many seconds without a heartbeat.

    Dry runs within one `sandbox.closing` share their child.
    """
    if sandbox.is_child():  # or files that load each other would start children without end
        return
    try:
        call = pickled((function, arguments))
    except InputError:  # a run will say so, but a model may be checked without one
        return
    try:
        sandbox.call(None, _quietly, call, seconds=seconds)
    except sandbox.DiedError as error:
        raise InputError(f"{what}: {error}") from None
    except TimeoutError:
        raise InputError(f"{what}: it has not returned after {duration(seconds)}") from None


def _quietly(_: None, call: bytes) -> None:
    """Whatever the code prints or warns of, it will do so again."""
    with open(os.devnull, "wb") as nowhere:
        for stream in 1, 2:
            os.dup2(nowhere.fileno(), stream)
    with contextlib.suppress(Exception, SystemExit):
        function, arguments = pickle.loads(call)
        function(*arguments)
