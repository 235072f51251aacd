"""Stopping the command on Ctrl-C and SIGTERM."""

import os
import signal
import sys
from typing import Any


class _Stop(KeyboardInterrupt):
    """Python ends by SIGINT if a plain `KeyboardInterrupt` has ever passed through `exec`."""


class Signals:
    """Turns a signal into an exception, so that the run cleans up. A second Ctrl-C exits."""

    def __init__(self) -> None:
        self._received = 0
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, self._receive)

    def exit_if_received(self) -> None:
        if self._received:
            signal.alarm(0)
            sys.exit(128 + self._received)

    def _receive(self, number: int, _: Any) -> None:
        if self._received and number == signal.SIGINT:
            os._exit(128 + number)
        self._received = self._received or number
        # An exception that lands in a finaliser is lost, so it is raised until it takes effect.
        signal.signal(signal.SIGALRM, self._receive)
        signal.alarm(1)
        sys.unraisablehook = lambda _: None
        error = sys.exception()
        while error and not isinstance(error, _Stop):
            error = error.__context__
        if not error:
            raise _Stop
