"""Keeping what a user's code prints out of the data on standard output."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_one_thread = threading.RLock()  # the streams belong to the whole process


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Send standard output to standard error, also that of compiled code and of other programs."""
    with _one_thread, contextlib.ExitStack() as undo:
        sys.stdout.flush()
        undo.callback(os.close, saved := os.dup(1))
        undo.callback(os.dup2, saved, 1)
        os.dup2(2, 1)
        undo.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield
