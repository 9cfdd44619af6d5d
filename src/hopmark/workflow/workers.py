"""Processes that run one step after another, since many a step takes less time than its imports."""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from hopmark.core.workspace import HOPMARK

_Worker = tuple[subprocess.Popen[bytes], Connection]


class Workers:
    """The workflow's side. A worker keeps to one kind of step, and ends when the workflow does."""

    def __init__(self) -> None:
        self._idle: dict[str, list[_Worker]] = defaultdict(list)

    def run(self, step: str, argument: str, log: str) -> int:
        """Return a step's exit status. Threads that call this at once get a worker each."""
        try:
            process, connection = self._idle[step].pop()
        except IndexError:
            process, connection = _start()
        try:
            connection.send((step, argument, log))
            status: int = connection.recv()
        except (EOFError, ConnectionError):  # It crashed, or was killed.
            return process.wait() or 1
        self._idle[step].append((process, connection))
        return status

    def close(self) -> None:
        idle = [worker for workers in self._idle.values() for worker in workers]
        self._idle.clear()
        for _, connection in idle:
            connection.close()
        for process, _ in idle:
            process.wait()


def _start() -> _Worker:
    ours, theirs = Pipe()
    with theirs:
        command = [*HOPMARK, "step", "serve", str(theirs.fileno())]
        return subprocess.Popen(command, pass_fds=[theirs.fileno()]), ours


def serve(descriptor: int, run_step: Callable[[str, str], int]) -> None:
    """The worker's side. What a step writes to stderr goes to its rule's log."""
    with Connection(descriptor) as connection, suppress(EOFError, ConnectionError):
        while True:
            step, argument, log = connection.recv()
            with Path(log).open("wb") as file:
                os.dup2(file.fileno(), sys.stderr.fileno())
            connection.send(run_step(step, argument))
