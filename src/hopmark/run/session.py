"""A job's ReFrame session: a case for each sweep, each of which starts the runner."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hopmark.core.console import say
from hopmark.core.errors import HopmarkError, shown
from hopmark.core.workspace import BUNDLED, HOPMARK
from hopmark.run.company import adopt_runners
from hopmark.run.process import die_with_parent
from hopmark.store.plans import Plan

_RELAY_S = 0.5
_LOG_LINES_SHOWN = 20


def progress_path(marker: Path) -> Path:
    return marker.with_suffix(".progress")


def run_session(job: Plan, marker: Path) -> None:
    """Failures are left to the records and the final verdict, so that the report is still made."""
    prefix = marker.with_suffix(".reframe")
    prefix.mkdir(exist_ok=True)
    order = {
        "command": [*HOPMARK, "step", "launch", str(marker)],
        "sweeps": list(dict.fromkeys(part.sweep for part in job.parts)),
        "folder": str(Path.cwd()),
        "tmpdir": tempfile.gettempdir(),
    }
    adopt_runners()
    # A site's own ReFrame settings would submit a job from within this one.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RFM_")}
    command = [sys.executable, str(Path(sys.executable).with_name("reframe")), "--nocolor", "--run"]
    command += [
        "-C",
        str(BUNDLED / "reframe/settings.py"),
        "-c",
        str(BUNDLED / "reframe/sweeps.py"),
    ]
    command += ["--exec-policy=serial", "--prefix=.", "--report-file=report.json"]

    progress_path(marker).touch()
    log = prefix / "session.log"
    with (
        log.open("w") as output,
        progress_path(marker).open() as progress,
        subprocess.Popen(
            command,
            cwd=prefix,
            env=environment | {"HOPMARK_JOB": json.dumps(order), "TMPDIR": str(prefix)},  # for its log
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            preexec_fn=die_with_parent,
        ) as reframe,
    ):
        # ReFrame keeps its cases' output to itself, so the runner's progress comes by a file.
        running = True
        while running:
            try:
                running = reframe.wait(_RELAY_S) is None
            except subprocess.TimeoutExpired:
                running = True
            for line in progress.readlines():
                say(line.rstrip())
    # The runner's own troubles are on record by now. What remains is a crash, or a session that
    # ran no check, which ReFrame counts as a pass.
    errors = [path.read_text(errors="replace") for path in prefix.glob("*/**/rfm_job.err")]
    if any(errors) or not errors:
        lines = ("".join(errors) or log.read_text(errors="replace")).splitlines()
        tail = "\n".join(lines[-_LOG_LINES_SHOWN:])
        raise HopmarkError(f"the ReFrame session in {shown(prefix)} broke off:\n{tail}")
