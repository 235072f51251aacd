"""Telling the user what a worker is waiting for. Its own log may be on a far node."""

import contextlib
import logging
import math
import socket
import time
from typing import Any

_TOPIC = "sweep-news"
_REPEAT_SECONDS = 600.0  # all workers usually meet one fault together


def send_news() -> None:
    """On a worker: from now on, what its tasks log also goes to the clients that listen."""
    logging.getLogger("sweep").addFilter(_send)


def _send(record: logging.LogRecord) -> bool:
    from distributed import get_worker

    with contextlib.suppress(ValueError):  # this thread runs no task
        get_worker().log_event(_TOPIC, (socket.gethostname(), record.getMessage()))
    return True


def listen_for_news(client: Any) -> None:
    """Log the workers' messages in this process."""
    last_said: dict[str, float] = {}

    def say(event: tuple[float, tuple[str, str]]) -> None:
        _, (host, message) = event
        if (now := time.monotonic()) > last_said.get(message, -math.inf) + _REPEAT_SECONDS:
            last_said[message] = now
            logging.getLogger("sweep").warning("A worker on %s says: %s", host, message)

    client.subscribe_topic(_TOPIC, say)
