"""One run at a time. A run's claim is a file that it keeps rewriting, and that dies with it."""

import contextlib
import itertools
import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

import psutil

from sweep.errors import SweepError
from sweep.store.files import PRIVATE, TEMPORARY, Files

_CLAIMS = f"{PRIVATE}/claims"
BEAT = 1.0  # seconds between rewrites
SILENCE = 30.0  # seconds without one, after which a run on another machine counts as dead


class Claim:
    """Holds a store for the length of a `with` block."""

    def __init__(self, files: Files) -> None:
        self.files, self.key = files, f"{_CLAIMS}/{secrets.token_hex(8)}"
        self._beats, self._held = itertools.count(), False
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> "Claim":
        # Write first, then look: of two runs that start together, at least one sees the other.
        self._beat()
        self._heart.start()
        try:
            self._outlast_rivals()
        except BaseException:
            self.__exit__()
            raise
        self._held = True
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._heart.join()
        with contextlib.suppress(OSError):
            self.files.delete(self.key)

    def confirm(self) -> None:
        """Fail if another run took the store over, as it may while this one is suspended."""
        if self.files.get(self.key) is None:
            raise SweepError(f"another run has taken over {self.files.location}, or it was removed")

    def _beat(self) -> None:
        content = {"machine": _machine(), "pid": os.getpid(), "held": self._held}
        self.files.put(self.key, json.dumps(content | {"beat": next(self._beats)}).encode())

    def _keep_beating(self) -> None:
        while not self._ended.wait(BEAT):
            with contextlib.suppress(OSError):
                if self.files.get(self.key) is None:
                    return
                self._beat()

    def _outlast_rivals(self) -> None:
        """Watching for a change, not reading a time, needs no agreement between clocks."""
        first_seen: dict[str, tuple[Any, float]] = {}
        while rivals := {key: claim for key, claim in _claims(self.files) if key != self.key}:
            for key, claim in rivals.items():
                before, since = first_seen.setdefault(key, (claim, time.monotonic()))
                if _has_died(claim) or (claim == before and time.monotonic() - since > SILENCE):
                    self.files.delete(key)
                    for name in self.files.names(TEMPORARY):
                        self.files.delete(f"{TEMPORARY}/{name}")
                elif claim != before and (claim["held"] or key < self.key):
                    raise SweepError(f"{self.files.location} is busy: {_owner(claim)} is using it")
            time.sleep(0.1)


def holders(files: Files) -> list[str]:
    """The runs that claim a store, leaving out those known to be dead."""
    return [_owner(claim) for _, claim in _claims(files) if not _has_died(claim)]


def _claims(files: Files) -> Iterator[tuple[str, Any]]:
    for name in files.names(_CLAIMS):
        if (text := files.get(key := f"{_CLAIMS}/{name}")) is not None:
            try:
                yield key, json.loads(text)
            except ValueError:  # cut short by a power failure
                yield key, None


def _owner(claim: Any) -> str:
    return f"process {claim['pid']} on {claim['machine'][0]}"


def _machine() -> list[str]:
    """Where a process id has its meaning: containers can share a host name, but not their ids."""
    return [socket.gethostname(), os.path.basename(os.path.realpath("/proc/self/ns/pid"))]


def _has_died(claim: Any) -> bool:
    if claim is None:
        return True
    try:
        return claim["machine"] == _machine() and psutil.Process(claim["pid"]).status() == "zombie"
    except psutil.NoSuchProcess:
        return True
