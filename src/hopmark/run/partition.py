"""Which nodes of a site's partition or reservation can be had."""

import os
import re
import subprocess

from hopmark.core.errors import HopmarkError
from hopmark.spec.site import Slurm
from hopmark.topology.hostlist import expand

_USABLE = {"idle", "allocated", "mixed", "completing", "planned"}
_USABLE_IF_OURS = {"reserved", "maint"}


def _ask(*words: str) -> str:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SINFO_")}
    try:
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HopmarkError(f"{words[0]} did not answer: {error}") from None
    if done.returncode:
        raise HopmarkError(f"{' '.join(words)} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def node_states(slurm: Slurm, only: list[str]) -> tuple[list[str], dict[str, str]]:
    """The nodes that a job could get, and why it cannot get each other one."""
    wanted = set(only)
    if slurm.reservation:
        said = re.search(
            r"\bNodes=(\S+)", _ask("scontrol", "show", "reservation", slurm.reservation)
        )
        reserved = set(expand(said[1])) if said and said[1] != "(null)" else set()
        wanted = wanted & reserved if only else reserved
    fine = _USABLE | (_USABLE_IF_OURS if slurm.reservation else set())
    usable: dict[str, None] = {}
    absent = {}
    for line in _ask("sinfo", "--noheader", "--Node", "--all", "--format=%N|%P|%T|%E").splitlines():
        node, partition, state, reason = line.split("|", 3)
        asked = partition.rstrip("*") in (slurm.partition or "").split(",")
        if not (asked or (not slurm.partition and (slurm.reservation or "*" in partition))):
            continue
        if wanted and node not in wanted:
            continue
        # A mark follows the state, and * is that of a node that does not respond.
        if re.sub(r"\W+$", "", state) in fine and "*" not in state:
            usable[node] = None
        else:
            absent[node] = f"{state} in Slurm" + f" ({reason})" * (reason != "none")
    return list(usable), absent
