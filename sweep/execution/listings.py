"""Asking a queue which of our jobs it still holds, in one call for them all."""

import os
import re
import subprocess
from dataclasses import dataclass
from typing import Literal

import psutil

State = Literal["waiting", "running"]

_SECONDS = 60  # that a busy controller gets to answer
_NO_JOBS = re.compile(r"No (unfinished )?job found")  # for some versions of LSF, a failure


@dataclass(frozen=True)
class Listing:
    """A command that lists a user's jobs, and patterns for what it prints.

    A job that is neither `running` nor `ended` is waiting. Ended ones include those that cannot
    start without an operator's help.
    """

    command: str
    line: str  # its groups are the job's id, as dask-jobqueue knows it, and its state
    running: str
    ended: str

    def read(self) -> dict[str, State]:
        """The jobs that have not ended. Where the queue gives no answer, this raises `OSError`."""
        user = psutil.Process().username()  # $USER can name another
        command = [part.format(user=user) for part in self.command.split()]
        # A user's defaults for squeue could hide jobs.
        plain = {name: x for name, x in os.environ.items() if not name.startswith("SQUEUE_")}
        try:
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
                env=plain,
            )
        except subprocess.TimeoutExpired:
            raise OSError(f"{command[0]} gave no answer in {_SECONDS} s") from None
        if done.returncode and not _NO_JOBS.search(done.stderr):
            raise OSError(" ".join(done.stderr.split()) or f"{command[0]} failed")
        return {
            job: "running" if re.fullmatch(self.running, state) else "waiting"
            for job, state in re.findall(self.line, done.stdout, re.MULTILINE)
            if not re.fullmatch(self.ended, state)
        }


#: By the name that dask-jobqueue gives each kind of queue.
LISTINGS = {
    "slurm": Listing(
        "squeue --me --all --noheader --format=%A,%t", r"^(\d+),(\w+)", "R", "CG|CD|CA|F|TO"
    ),
    "pbs": Listing("qstat -u {user}", r"^(\d+).* ([A-Z]) +\S+ *$", "R", "[CEFX]"),
    "sge": Listing("qstat -u {user}", r"^ *(\d+) +\S+ +\S+ +\S+ +(\w+)", "R?r", r"[dE]\w*"),
    "lsf": Listing("bjobs -w", r"^(\d+) +\S+ +(\w+)", "RUN", "DONE|EXIT|ZOMBI"),
    "htcondor": Listing("condor_q -af:j JobStatus", r"^(\d+\.\d+) +(\d)", "2", "[345]"),
}
