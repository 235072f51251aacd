"""A child process for a user's code, so that its crash, hang or print harms nothing else.

Each thread has at most one child. It is kept between calls, so that a model compiles only once.
"""

import contextlib
import ctypes
import gc
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

import psutil

from sweep.errors import SweepError

T = TypeVar("T")

_IDLE_SECONDS = 60  # then a child frees its memory, which matters on a cluster that stays up
_PR_SET_PDEATHSIG = 1
_HEARTBEAT = "alive"  # any other text from a child is for the log


class DiedError(SweepError):
    """The child ended during a call. It was `killed` if that came from outside."""

    def __init__(self, status: int) -> None:
        self.killed = status < 0 and status in (-signal.SIGKILL, -signal.SIGTERM)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        super().__init__(
            "every process that ran it was killed; is it out of memory?"
            if self.killed
            else f"the model's code ended its process ({how})"
        )


def call(held: Any, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
    """Return or raise what ``function(held, *arguments)`` does in the child.

    Another value of `held` gets a new child, which inherits nothing compiled or cached for the
    last one. `seconds` without a `heartbeat` end the child, and raise `TimeoutError`.
    """
    child = _threads.child
    if child is None or child.held != held or child.process.poll() is not None:
        close()
        child = _threads.child = _Child(held)
    try:
        value, error = child.ask((function, arguments), seconds)
    except BaseException:
        close()
        raise
    if error:
        raise error
    result: T = value
    return result


def child_environment() -> dict[str, str]:
    """For a Python that imports what this one does, and computes on one core."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def is_child() -> bool:
    """Whether this thread serves a parent's call."""
    return _threads.parent is not None


def heartbeat() -> None:
    """In a child, tell the parent that the work is getting on."""
    if _threads.parent:
        _send(_threads.parent, _HEARTBEAT)


def close() -> None:
    """End this thread's child."""
    child, _threads.child = _threads.child, None
    if child:
        with contextlib.suppress(BrokenPipeError), child.process:
            child.process.kill()


@contextlib.contextmanager
def closing() -> Iterator[None]:
    """Let the calls within share a child, and end it afterwards."""
    try:
        yield
    finally:
        close()


class _Child:
    def __init__(self, held: Any) -> None:
        self.held, self._unsent = held, [held]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert self.process.stdout
        self._replies = _inbox(open(os.dup(self.process.stdout.fileno()), "rb"))  # noqa: SIM115

    def ask(self, request: Any, seconds: float | None) -> Any:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            for message in *self._unsent, request:
                _send(self.process.stdin, message)
        self._unsent = []
        try:
            reply = self._replies.get()  # starting takes long on a busy file system
            while reply and isinstance(message := pickle.loads(reply), str):
                if message != _HEARTBEAT:
                    logging.getLogger("sweep").warning(message)
                reply = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise TimeoutError from None
        if reply is None:
            raise DiedError(self.process.wait())
        return message


class _Threads(threading.local):
    child: _Child | None = None
    parent: IO[bytes] | None = None


_threads = _Threads()


def serve() -> None:
    """The child's side. The pipes move aside, so that the model's prints go to standard error."""
    if sys.platform == "linux":  # a hang that holds the GIL must not outlive its parent either
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    requests = _inbox(open(os.dup(0), "rb"), lambda: os._exit(0))  # noqa: SIM115
    replies = _threads.parent = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(100_000)  # for a quicker start, and quicker compiling
    _beat_while_compiling()
    logging.getLogger("sweep").addFilter(_log_in_parent)
    held = pickle.loads(requests.get())
    while True:
        try:
            function, arguments = pickle.loads(requests.get(timeout=_IDLE_SECONDS))
        except queue.Empty:
            psutil.Process().kill()  # a call that comes just now is tried again
        heartbeat()
        try:
            _send(replies, (function(held, *arguments), None))
        except SweepError as error:
            _send(replies, (None, error))
        except Exception as error:  # its class may be one that the parent cannot import
            _send(replies, (None, SweepError(f"{type(error).__name__}: {error}")))


def _log_in_parent(record: logging.LogRecord) -> bool:
    if _threads.parent:
        _send(_threads.parent, record.getMessage())
    return not _threads.parent


def _beat_while_compiling() -> None:
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        on_start = on_end = staticmethod(lambda _: heartbeat())

    event.register("numba:run_pass", Listener())


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def _inbox(pipe: IO[bytes], ended: Callable[[], None] = lambda: None) -> "queue.SimpleQueue[Any]":
    """The messages from a pipe, still pickled, and then None."""
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        ended()
        messages.put(None)

    threading.Thread(target=listen, daemon=True).start()
    return messages
