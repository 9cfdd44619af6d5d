"""A job's ReFrame session: a case for each sweep, each of which starts the runner."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hopmark.core.console import say
from hopmark.core.errors import HopmarkError, shown
from hopmark.core.workspace import BUNDLED, HOPMARK
from hopmark.run.company import adopt_runners
from hopmark.run.process import die_with_parent
from hopmark.store.plans import Job, Part, Plan

_REFRAME = "from reframe.frontend.cli import main; main()"
"""The ReFrame of this installation, whatever is on PATH."""

_RELAY_S = 0.5
_LOG_LINES_SHOWN = 20


def progress_path(marker: Path) -> Path:
    return marker.with_suffix(".progress")


def case_name(plan: Plan, part: Part) -> str:
    return f"{plan.study}:{part.sweep}"


@contextmanager
def relaying(marker: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that shows the runner's new progress.

    ReFrame and Slurm both keep a job's output to themselves, so the progress comes by a file.
    """
    progress_path(marker).touch()
    with progress_path(marker).open(encoding="utf-8") as progress:
        progress.read()

        def relay() -> None:
            for line in progress.readlines():
                say(line.rstrip())

        yield relay


def run_session(job: Job, marker: Path) -> None:
    """A point's failure is left to the records and the verdict, so the report is still made."""
    sweeps = list(dict.fromkeys(case_name(p, part) for p in job.plans for part in p.parts))
    temporary = tempfile.gettempdir()
    order = {
        "command": [*HOPMARK, "step", "launch", str(marker)],
        "sweeps": sweeps,
        "folder": str(Path.cwd()),
        "tmpdir": temporary,
    }
    log = marker.with_suffix(".log")
    # ReFrame cannot start a script whose path has a space, as the results folder's may.
    plain = temporary if shlex.quote(temporary) == temporary else "/tmp"
    with tempfile.TemporaryDirectory(prefix="hopmark-reframe-", dir=plain) as name:
        prefix = Path(name)
        _reframe(prefix, json.dumps(order), log, marker)
        errors = "".join(p.read_text(errors="replace") for p in prefix.glob("*/**/rfm_job.err"))
        if not errors and _cases_that_ran(prefix / "report.json") == len(sweeps):
            return
        shutil.copytree(prefix, marker.with_suffix(".reframe"), dirs_exist_ok=True)
    tail = "\n".join((errors or log.read_text(errors="replace")).splitlines()[-_LOG_LINES_SHOWN:])
    raise HopmarkError(f"the ReFrame session broke off; see {shown(log)}:\n{tail}")


def _reframe(prefix: Path, order: str, log: Path, marker: Path) -> None:
    adopt_runners()
    # A site's own ReFrame settings would submit a job from within this one.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RFM_")}
    environment |= {"HOPMARK_JOB": order, "TMPDIR": str(prefix)}  # where it leaves its own log
    command = [sys.executable, "-P", "-c", _REFRAME, "--nocolor", "--run"]
    command += [
        "-C",
        str(BUNDLED / "reframe/settings.py"),
        "-c",
        str(BUNDLED / "reframe/sweeps.py"),
    ]
    command += ["--exec-policy=serial", "--prefix=.", "--report-file=report.json"]

    with (
        log.open("w") as output,
        relaying(marker) as relay,
        subprocess.Popen(
            command,
            cwd=prefix,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            preexec_fn=die_with_parent,
        ) as reframe,
    ):
        while reframe.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                reframe.wait(_RELAY_S)
            relay()


def _cases_that_ran(report: Path) -> int:
    """ReFrame's exit status will not do: it passes a session that has no case."""
    with suppress(OSError, ValueError, LookupError):
        cases = json.loads(report.read_bytes())["runs"][-1]["testcases"]
        return sum(case["result"] == "pass" or case["fail_phase"] == "sanity" for case in cases)
    return 0
