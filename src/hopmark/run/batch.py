"""Running a command as a Slurm job, and waiting for it.

Snakemake's Slurm executor would do this, but under it a job that is cancelled or runs out of time
blocks the report, and the job loses the SLURM_ variables that srun needs.
"""

import math
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hopmark.core.console import say
from hopmark.core.errors import HopmarkError
from hopmark.core.units import counted
from hopmark.run.company import OWNER, Owners
from hopmark.spec.site import Site
from hopmark.topology.hostlist import fold

COMPLETED, TIMEOUT = "COMPLETED", "TIMEOUT"
_ENDED = {COMPLETED, TIMEOUT, "CANCELLED", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED"}
_ENDED |= {"BOOT_FAIL", "DEADLINE"}
_FORGOTTEN = "UNKNOWN"
_TICK_S = 0.5
_SLOWEST_POLL_S = 30


@dataclass(frozen=True)
class Shape:
    nodes: int
    ranks_per_node: int
    minutes: int
    only: tuple[str, ...] = ()
    """The nodes, if they are named."""
    until: float = math.inf
    """When to cancel the job, in seconds since 1970."""


def sbatch_options(site: Site, shape: Shape) -> list[str]:
    slurm = site.slurm
    assert slurm
    named = slurm.model_dump(include={"partition", "account", "qos", "reservation", "constraint"})
    options = [f"--{name}={value}" for name, value in named.items() if value]
    options += [f"--nodes={shape.nodes}", f"--ntasks-per-node={shape.ranks_per_node}"]
    options += [f"--time={shape.minutes}", "--export=ALL", *["--exclusive"] * slurm.exclusive]
    options += [f"--gpus-per-node={site.gpus_per_node}"] * bool(site.gpus_per_node)
    options += [f"--nodelist={fold(list(shape.only))}"] if shape.only else []
    return options + slurm.options


def sbatch(options: list[str], script: str) -> str:
    """Return what it prints. The job gets this environment, less this machine's process ids."""
    environment = {name: value for name, value in os.environ.items() if name != OWNER}
    try:
        done = subprocess.run(
            ["sbatch", *options], input=script, env=environment, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise HopmarkError("sbatch is not on PATH. Run this on the cluster's login node.") from None
    if done.returncode:
        raise HopmarkError(
            f"Slurm refused the job: {done.stderr.strip()}\nIt was asked for "
            f"{shlex.join(options)}. Check the site's slurm block."
        )
    return done.stdout.strip()


def run_as_job(
    site: Site, shape: Shape, command: list[str], log: Path, on_tick: Callable[[], None]
) -> str:
    """Return the job's last state. If this process or the workflow is stopped, so is the job."""
    script = f"#!/bin/sh\ncd {shlex.quote(str(Path.cwd()))} && exec {shlex.join(command)}\n"
    options = ["--parsable", "--job-name=hopmark", f"--chdir={log.parent}", f"--output={log.name}"]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    owners = Owners()
    job = sbatch([*options, "--open-mode=append", *sbatch_options(site, shape)], script).split(";")[
        0
    ]
    say(f"submitted Slurm job {job}: {counted(shape.nodes, 'node')} for up to {shape.minutes} min")

    state, started, asked = "PENDING", time.monotonic(), 0.0
    try:
        while state not in (*_ENDED, _FORGOTTEN) and time.time() < shape.until:
            time.sleep(_TICK_S)
            owners.check()
            waited_s = time.monotonic() - started
            if waited_s - asked >= min(1 + waited_s / 20, _SLOWEST_POLL_S):
                state, asked = _state(job) or state, waited_s
            on_tick()
    finally:
        if state not in (*_ENDED, _FORGOTTEN):
            subprocess.run(["scancel", job])
    return COMPLETED if state == _FORGOTTEN else state


def this_job_is_ending() -> bool:
    """Slurm stops a job's steps, and refuses new ones, a little before it stops the job."""
    job = os.environ.get("SLURM_JOB_ID")
    return job is not None and _state(job) not in ("RUNNING", None)


def _state(job: str) -> str | None:
    """None if Slurm does not answer just now. This needs no accounting database."""
    asked = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
    # A user's own defaults, such as a partition, would hide the job.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
    done = subprocess.run(asked, env=environment, capture_output=True, text=True)
    if done.returncode:
        return _FORGOTTEN if "Invalid job id" in done.stderr else None
    return done.stdout.strip() or _FORGOTTEN
