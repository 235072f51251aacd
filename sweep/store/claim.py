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

from sweep.errors import ExpelledError, SweepError
from sweep.store.files import GATES, PRIVATE, Files

_CLAIMS = f"{PRIVATE}/claims"
BEAT = 1.0  # seconds between rewrites
SILENCE = 30.0  # seconds without one, after which a run on another machine counts as dead


class Claim:
    """Holds a store for the length of a `with` block. Only its `files` can be written to."""

    def __init__(self, files: Files) -> None:
        self.gate = secrets.token_hex(8)
        self.files, self.key = files.through(self.gate), claim_key(self.gate)
        self._beats, self._held = itertools.count(), False
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> "Claim":
        # Write first, then look: of two runs that start together, at least one sees the other.
        self.files.open_gate(self.gate)
        try:
            self._beat()
            self._heart.start()
            self._outlast_rivals()
            for gate in set(self.files.names(GATES)) - {self.gate}:
                self.files.close_gate(gate)
        except BaseException:
            self.__exit__()
            raise
        self._held = True
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._heart.is_alive():
            self._heart.join()
        with contextlib.suppress(OSError, ExpelledError):
            self.files.delete(self.key)
        with contextlib.suppress(OSError):
            self.files.close_gate(self.gate)

    def _beat(self) -> None:
        content = {"machine": _machine(), "pid": os.getpid(), "held": self._held}
        self.files.put(self.key, json.dumps(content | {"beat": next(self._beats)}).encode())

    def _keep_beating(self) -> None:
        while not self._ended.wait(BEAT):
            with contextlib.suppress(OSError, ExpelledError):
                self._beat()

    def _outlast_rivals(self) -> None:
        """Watching for a change, not reading a time, needs no agreement between clocks."""
        first_seen: dict[str, tuple[Any, float]] = {}
        while rivals := {key: claim for key, claim in _claims(self.files) if key != self.key}:
            for key, claim in rivals.items():
                before, since = first_seen.setdefault(key, (claim, time.monotonic()))
                if _has_died(claim) or (claim == before and time.monotonic() - since > SILENCE):
                    self.files.close_gate(key.rpartition("/")[2])
                    self.files.delete(key)
                elif claim != before and (claim["held"] or key < self.key):
                    raise SweepError(f"{self.files.location} is busy: {_owner(claim)} is using it")
            time.sleep(0.1)


def claim_key(gate: str) -> str:
    """Where the claim of the run with this gate lies."""
    return f"{_CLAIMS}/{gate}"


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
