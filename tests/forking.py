"""A quick start for the child processes in which sweep runs a user's code.

The tests need hundreds, and each would spend most of its life importing the same libraries. So
they are forked from a server that has imported those. They are still processes of their own, with
the same pipes, environment and signals. A test marked `spawns` starts them as users do.
"""

import multiprocessing
import os
import sys
from multiprocessing.connection import Connection
from subprocess import PIPE

import numpy as np

_FORKSERVER = multiprocessing.get_context("forkserver")
_FORKSERVER.set_forkserver_preload(["tests.preloaded"])


class Popen:
    """As much of `subprocess.Popen` as the sandbox uses to run ``python -c``."""

    def __init__(self, arguments, *, stdin, stdout, env, start_new_session):
        assert (arguments[-2], stdin, stdout, start_new_session) == ("-c", PIPE, PIPE, True)
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb")
        streams = [Connection(number) for number in (their_input, their_output, os.dup(2))]
        self._process = _FORKSERVER.Process(
            target=_python, args=(arguments[-1], streams, env), daemon=True
        )
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        for stream in streams:
            stream.close()

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()
        with self.stdin, self.stdout:
            pass


def _python(code, streams, environment):
    os.setsid()
    for number, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), number)
    sys.stdout.reconfigure(write_through=True)
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    np.random.seed()  # or a model that uses numpy's global generator would seem to replay
    exec(code, {})
