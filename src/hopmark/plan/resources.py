"""The nodes and cores that a target offers."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from hopmark.spec.machine import Machine
from hopmark.spec.target import Target
from hopmark.topology.graph import Allocation

MAX_OVERSUBSCRIBED_RANKS = 256


def usable_cpus() -> int:
    """The CPUs that this process may run on, or fewer if a container's quota says so."""
    cpus = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cpus = min(cpus, max(1, int(quota) // int(period)))
    return cpus


def allocation_of(target: Target, oversubscribe: bool) -> Allocation:
    if isinstance(target.definition, Machine):
        topology = target.definition.topology.build()
        return Allocation(list(topology.router_of), target.definition.node.cores.value, topology)
    room = max(usable_cpus(), MAX_OVERSUBSCRIBED_RANKS if oversubscribe else 0)
    return Allocation([socket.gethostname()], room)
