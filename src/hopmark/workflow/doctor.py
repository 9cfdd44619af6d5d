"""Checking that a target can be measured, without measuring it."""

import shutil
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from hopmark.build.cmake import tool_path
from hopmark.build.environment import anchored
from hopmark.core.errors import HopmarkError
from hopmark.core.units import counted
from hopmark.plan.resources import usable_cpus
from hopmark.run import batch
from hopmark.run.real import RealLauncher
from hopmark.spec.machine import Machine
from hopmark.spec.site import Site
from hopmark.spec.target import Target
from hopmark.store.plans import Plan
from hopmark.topology import hostlist

_A_MODULE = "Add its module to the site's 'modules', or put it on PATH."


class Finding(NamedTuple):
    fine: bool
    text: str
    mend: str = ""


def examine(plans: list[Plan]) -> Iterator[Finding]:
    """The plans are of one target."""
    definition = Target.thaw(plans[0].target).definition
    if isinstance(definition, Machine):
        yield from (
            _tool(tool, tool_path(), "Run 'make setup'.") for tool in ("cmake", "cc", "c++")
        )
        mend = "Install libsimgrid-dev; without root, run 'make setup SIMGRID=source'."
        yield _tool("smpirun", tool_path(), mend)
    else:
        parts = [part for plan in plans for part in plan.parts if part.points]
        programs = sorted({part.command["command"][0] for part in parts if part.command})
        for name in definition.variants or (None,):
            for finding in _stack(definition.variant(name), programs):
                yield finding._replace(text=f"variant {name}: " * bool(name) + finding.text)
        yield from _slurm(definition) if definition.slurm else [_cpus()]
    for plan in plans:
        points = sum(len(part.points) for part in plan.parts)
        text = f"it can supply {counted(points, 'point')} of {plan.study}"
        yield Finding(points > 0, text, "'hopmark plan' gives the reasons.")


def _tool(name: str, path: str | None, mend: str) -> Finding:
    found = shutil.which(anchored([name])[0], path=path)
    return Finding(bool(found), f"{name} is {found or 'not on PATH'}", mend)


def _cpus() -> Finding:
    mend = "A pair of ranks needs two. To measure anyway, pass --oversubscribe."
    return Finding(usable_cpus() >= 2, f"this machine has {counted(usable_cpus(), 'CPU')}", mend)


def _stack(site: Site, programs: list[str]) -> Iterator[Finding]:
    try:
        launcher = RealLauncher(site)
    except HopmarkError as error:
        yield Finding(False, *str(error).rsplit("\n", 1))
        return
    if site.modules:
        yield Finding(True, f"the modules {' '.join(site.modules)} load")
    environment = launcher.environment
    way = site.apptainer.contents if site.build == "apptainer" else site.build
    # On a Cray, cc itself is the MPI compiler.
    compiler = "cc" if "CRAYPE_VERSION" in environment else "mpicc"
    tools = {"cmake": ["cmake", compiler], "spack": [site.spack.command]}.get(way, [])
    tools += [site.apptainer.command] * (site.build == "apptainer")
    for tool in (*tools, launcher.executable, *site.wrapper[:1], *programs):
        yield _tool(tool, environment.get("PATH"), _A_MODULE)


def _slurm(site: Site) -> Iterator[Finding]:
    assert site.slurm
    shape = batch.Shape(
        site.slurm.max_nodes, site.ranks_per_node or 2, max(1, int(site.slurm.max_time // 60))
    )
    try:
        batch.sbatch(["--test-only", *batch.sbatch_options(site, shape)], "#!/bin/sh\n")
    except HopmarkError as error:
        yield Finding(False, *str(error).rsplit("\n", 1))
        return
    yield Finding(
        True, f"Slurm would take a job of {counted(shape.nodes, 'node')} for {shape.minutes} min"
    )
    if site.topology:
        asked = ["sinfo", "--noheader", "--format=%N"]
        asked += [f"--partition={site.slurm.partition}"] * bool(site.slurm.partition)
        listed = subprocess.run(asked, capture_output=True, text=True).stdout.split()
        nodes = hostlist.expand(",".join(listed))
        lacking = [node for node in nodes if node not in site.topology.built.routers_of]
        text = (
            f"the topology lacks {hostlist.fold(lacking)}"
            if lacking
            else "the topology has every node"
        )
        yield Finding(not lacking, text, "It must use Slurm's names for the nodes.")
