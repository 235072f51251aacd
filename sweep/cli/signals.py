"""Stopping the command on Ctrl-C and SIGTERM."""

import _thread
import os
import signal
import sys
import time
from typing import Any


class _Stop(KeyboardInterrupt):
    """Python ends by SIGINT if a plain `KeyboardInterrupt` has ever passed through `exec`."""


class Signals:
    """Turns a signal into an exception, so that the run cleans up. A second Ctrl-C exits."""

    def __init__(self) -> None:
        self._received, self._exiting = 0, False
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, self._receive)

    def exit_if_received(self) -> None:
        if self._received:
            self._exiting = True
            sys.exit(128 + self._received)

    def _receive(self, number: int, _: Any) -> None:
        if self._received and number == signal.SIGINT:
            os._exit(128 + number)
        if not self._received:
            self._received = number
            _thread.start_new_thread(self._repeat, ())  # `threading` takes locks that we may hold
        sys.unraisablehook = lambda _: None
        error = sys.exception()
        while error and not isinstance(error, _Stop):
            error = error.__context__
        if not error and not self._exiting:
            raise _Stop

    def _repeat(self) -> None:
        """An exception that lands in a finaliser is lost, so it is raised until it takes effect."""
        while True:
            time.sleep(1)
            if self._exiting:
                return
            _thread.interrupt_main(signal.SIGTERM)
