"""SimGrid's SMPI, on the platform that a machine file describes."""

import math
import os
import random
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from hopmark.build.cmake import tool_path
from hopmark.plan.placement import Slot
from hopmark.run.launcher import Command, Launcher
from hopmark.spec.machine import Machine
from hopmark.store.records import Provenance, Rank

_SIMGRID = {
    # Plain fair sharing of links. SMPI's default model adds factors that were fitted to TCP.
    "network/model": "CM02",
    "network/crosstraffic": "0",
    "network/TCP-gamma": "1e12",
    # Nothing may depend on the host's speed, or runs would not repeat.
    "smpi/simulate-computation": "no",
    "smpi/wtime": "0",
    "surf/precision": "1e-12",
}


class SimulatedLauncher(Launcher):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._topology = machine.topology.built
        self._slowdown, self._phase_seed = 1.0, 0

    def begin(self, label: str, benchmark: str, launch: int) -> None:
        if noise := self._machine.noise:
            of_label = random.Random(f"{noise.seed.value} {label}")
            of_launch = random.Random(f"{noise.seed.value} {label} {benchmark} {launch}")
            draws = ((of_label, noise.allocation), (of_launch, noise.launch))
            self._slowdown = math.prod(r.lognormvariate(0, s.value) for r, s in draws if s)
            self._phase_seed = of_launch.getrandbits(31)

    def program(self, build: Path, name: str, scratch: Path) -> list[str]:
        """smpirun splits paths at spaces, so it gets only short relative ones."""
        (scratch / "build").symlink_to(build)
        return [f"build/bin/{name}"]

    def command(self, slots: list[Slot], program: list[str], scratch: Path) -> Command:
        routers, number = self._topology.routers_of, self._node_numbers
        nodes = dict.fromkeys(slot.node for slot in slots)
        listed = "".join(f"node {node} {routers[node][0]} {number[node]}\n" for node in nodes)
        drawn = f"set slowdown {self._slowdown!r}\nset phase_seed {self._phase_seed}\n"
        (scratch / "platform.txt").write_text(self._fabric + drawn + listed)
        (scratch / "hosts.txt").write_text("".join(f"{slot.node}\n" for slot in slots))

        thresholds = ("smpi/async-small-thresh", "smpi/send-is-detached-thresh")
        settings = _SIMGRID | dict.fromkeys(thresholds, str(self._machine.mpi.eager_limit.value))
        words = ["smpirun", "-np", str(len(slots)), "-hostfile", "hosts.txt"]
        words += ["-platform", "build/lib/libhopmark-platform.so", "--log=root.thresh:warning"]
        words += [f"--cfg={name}:{value}" for name, value in settings.items()]
        added = {"HOPMARK_PLATFORM": "platform.txt", "TMPDIR": str(scratch), "PATH": tool_path()}
        return Command([*words, *program], os.environ | added)

    def ranks(self, identity: dict[str, Any]) -> list[Rank]:
        """The binding and the kernel are the simulator's own, and mean nothing."""
        return [Rank(host=rank["host"]) for rank in identity["ranks"]]

    def provenance(self, identity: dict[str, Any]) -> Provenance:
        return Provenance(stack={"mpi": identity.get("mpi", "").split(". Copyright")[0]})

    @cached_property
    def _node_numbers(self) -> dict[str, int]:
        return {node: index for index, node in enumerate(self._topology.routers_of)}

    @cached_property
    def _fabric(self) -> str:
        return "".join(f"{line}\n" for line in _describe(self._machine))


def _describe(machine: Machine) -> Iterator[str]:
    """The lines that simulators/platform/fabric.cpp reads."""
    node, mpi, network = machine.node, machine.mpi, machine.network
    topology = machine.topology.built
    interruptions = machine.noise.os.value if machine.noise and machine.noise.os else None
    overheads_s = 2 * mpi.overhead.value
    settings = {
        "cores": node.cores.value,
        "injection_bytes_per_s": node.injection_rate.value,
        "memory_bytes_per_s": node.memory_rate.value,
        "memory_latency_s": node.memory_latency.value - overheads_s,
        "nic_latency_s": mpi.latency.value - overheads_s,
        "overhead_s": mpi.overhead.value
        + (mpi.added_latency.value / 2 if mpi.added_latency else 0),
        "interrupt_every_s": interruptions.every if interruptions else 0,
        "interrupt_lasts_s": interruptions.lasts if interruptions else 0,
        "eager_limit_bytes": mpi.eager_limit.value,
    }
    yield from (f"set {name} {value!r}" for name, value in settings.items())
    yield f"routers {topology.router_count}"

    classes = {}
    for index, (name, links) in enumerate(network.links.items()):
        rate = links.rate.value * network.payload_share.value
        classes[name] = (index, rate, links.slow.value if links.slow else None)
        transit = network.transit_limit.value * rate if network.transit_limit else 0
        yield f"class {network.hop_latency.value!r} {transit!r} {topology.spread.get(name, 0)}"
        steps = links.efficiency_by_hops.value if links.efficiency_by_hops else {}
        yield from (f"efficiency {hops} {share!r}" for hops, share in steps.items())
    for channel in topology.channels():
        index, rate, slow = classes[channel.link_class]
        if slow and (channel.position + 1) % slow.every == 0:
            rate *= slow.share
        yield f"channel {channel.source} {channel.destination} {index} {rate!r}"
