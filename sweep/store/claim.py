"""One run at a time. A run's claim is a file that it keeps rewriting, and that dies with it."""

import contextlib
import functools
import itertools
import json
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from sweep.errors import ExpelledError, SweepError, UnavailableError
from sweep.retrying import BRIEF_PATIENCE
from sweep.store.buckets import Bucket
from sweep.store.files import Files
from sweep.store.layout import GATES, PRIVATE

_CLAIMS = f"{PRIVATE}/claims"
BEAT = 1.0  # seconds between rewrites
_BUCKET_BEAT = 5.0  # Google allows one write a second to an object, and bills each replaced copy
SILENCE = 30.0  # seconds without one, after which a run on another machine counts as dead
_LOOKS_PER_BEAT = 10


class Claim:
    """Holds a store for the length of a `with` block. Only its `files` can be written to."""

    def __init__(self, files: Files) -> None:
        self.gate = secrets.token_hex(8)
        self.files, self.key = files.through(self.gate), f"{_CLAIMS}/{self.gate}"
        self._pause = _BUCKET_BEAT if isinstance(files, Bucket) else BEAT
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
        except BaseException as error:
            self._release()
            if isinstance(error, ExpelledError):
                raise SweepError(f"{self.files.location} is busy: another run came first") from None
            raise
        self._held = True
        return self

    def __exit__(self, _: object = None, error: BaseException | None = None, *__: object) -> None:
        try:
            if isinstance(error, Exception):
                self._blame_takeover()
        finally:
            self._release()

    def _blame_takeover(self) -> None:
        """Once the store is no longer ours, that is the cause of whatever went wrong."""
        try:
            with contextlib.suppress(OSError, UnavailableError):
                self.files.confirm()
        except ExpelledError:
            location = self.files.location
            if not self.files.names(PRIVATE):
                raise SweepError(f"{location} was moved or deleted during the run") from None
            who = ", ".join(holders(self.files, but=self.key)) or "it has ended since"
            raise SweepError(
                f"another run has taken over {location} ({who}), so this one has stopped without "
                f"harming it; a run loses its store when suspended or cut off for {SILENCE:.0f} s"
            ) from None

    def _release(self) -> None:
        self._ended.set()
        if self._heart.is_alive():
            self._heart.join(BRIEF_PATIENCE)  # it may be waiting for the file system
        with contextlib.suppress(OSError, SweepError):
            self.files.delete(self.key)
        with contextlib.suppress(OSError, SweepError):
            self.files.close_gate(self.gate)

    def _beat(self) -> None:
        content = {"machine": _machine(), "pid": os.getpid(), "held": self._held}
        self.files.put(self.key, json.dumps(content | {"beat": next(self._beats)}).encode())

    def _keep_beating(self) -> None:
        while not self._ended.wait(self._pause):
            with contextlib.suppress(OSError, SweepError):
                self._beat()

    def _outlast_rivals(self) -> None:
        """Watching for a change, not reading a time, needs no agreement between clocks."""
        first_seen: dict[str, tuple[Any, float]] = {}
        watched, looked = 0.0, time.monotonic()
        while rivals := {key: claim for key, claim in _claims(self.files) if key != self.key}:
            # While a fault kept us from looking, it may have kept the others from writing.
            watched += min(time.monotonic() - looked, self._pause)
            looked = time.monotonic()
            for key, claim in rivals.items():
                before, since = first_seen.setdefault(key, (claim, watched))
                if _has_died(claim) or (claim == before and watched - since > SILENCE):
                    self.files.close_gate(key.rpartition("/")[2])
                    self.files.delete(key)
                elif claim != before and (claim["held"] or key < self.key):
                    raise SweepError(f"{self.files.location} is busy: {_owner(claim)} is using it")
            time.sleep(self._pause / _LOOKS_PER_BEAT)


def holders(files: Files, but: str = "") -> list[str]:
    """The runs that claim a store, leaving out one claim's key and those known to be dead."""
    return [_owner(claim) for key, claim in _claims(files) if key != but and not _has_died(claim)]


def _claims(files: Files) -> Iterator[tuple[str, Any]]:
    for name in files.names(_CLAIMS):
        if (text := files.get(key := f"{_CLAIMS}/{name}")) is not None:
            try:
                yield key, json.loads(text)
            except ValueError:  # cut short by a power failure
                yield key, None


def _owner(claim: Any) -> str:
    return f"process {claim['pid']} on {claim['machine'][0]}"


@functools.cache
def _machine() -> list[str]:
    """Where a process id has its meaning, and the process can be seen.

    Containers can share a host name, but not their ids. Cloned machines share even the name of
    their space of ids, but not that of their boot. Some sites hide other users' processes.
    """
    if sys.platform != "linux":
        return [socket.gethostname(), str(psutil.boot_time())]
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    ids = os.path.basename(os.path.realpath("/proc/self/ns/pid"))
    return [socket.gethostname(), boot, ids, str(os.getuid())]


def _has_died(claim: Any) -> bool:
    if claim is None:
        return True
    try:
        return claim["machine"] == _machine() and psutil.Process(claim["pid"]).status() == "zombie"
    except psutil.NoSuchProcess:
        return True
