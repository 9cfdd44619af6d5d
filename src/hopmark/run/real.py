"""Real MPI: on this machine, or on the nodes of the Slurm job that this process is in."""

import subprocess
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from hopmark.build.apptainer import in_image
from hopmark.build.environment import anchored, site_environment
from hopmark.plan.resources import usable_cpus
from hopmark.plan.slots import Slot
from hopmark.run.launcher import Command, Launcher
from hopmark.run.provenance import real_provenance
from hopmark.spec.site import Nic, Site
from hopmark.store.records import Provenance, Rank

# Containers run as root, which Open MPI refuses unless told twice.
_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
_LOOPBACK = {"OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo"}
# With that component, Open MPI 4.1's OpenSHMEM crashes as it ends.
_SHMEM = {"OMPI_MCA_osc": "^rdma"}
_HOSTS_FILE = "hosts.txt"
# srun would apply the whole job's shape to each launch.
_JOB_SHAPE = ("NNODES", "NPROCS", "NTASKS", "NTASKS_PER_NODE", "JOB_NUM_NODES", "DISTRIBUTION")


class RealLauncher(Launcher):
    def __init__(self, site: Site) -> None:
        self._site = site
        self.executable = anchored([site.launcher or ("srun" if site.slurm else "mpirun")])[0]
        self.environment = site_environment(site)
        # Open MPI refuses a list to include beside a list to exclude.
        chosen = {name.replace("_exclude", "_include") for name in self.environment}
        defaults = _AS_ROOT | ({} if site.slurm else _LOOPBACK)
        self._defaults = {name: value for name, value in defaults.items() if name not in chosen}

    def program(self, build: Path, name: str, scratch: Path) -> list[str]:
        if self._site.build == "apptainer":
            return in_image(self._site.apptainer, build, name)
        return [str(build / "bin" / name)]

    def command(
        self, slots: list[Slot], program: list[str], scratch: Path, nic: int | None = None
    ) -> Command:
        site = self._site
        chosen = site.nics[nic] if site.nics and nic is not None else Nic()
        environment = self._defaults | self.environment | chosen.environment
        if any(word.endswith("/hopmark-shmem") for word in program):
            environment = _SHMEM | environment
        if Path(self.executable).name == "srun":
            (scratch / _HOSTS_FILE).write_text("".join(f"{slot.node}\n" for slot in slots))
            for name in _JOB_SHAPE:
                environment.pop(f"SLURM_{name}", None)
            environment["SLURM_HOSTFILE"] = _HOSTS_FILE
            options = [
                "--distribution=arbitrary",
                "--kill-on-bad-exit",
                f"--cpu-bind={site.binding}",
            ]
        else:
            options = self._hosts(slots) + self._binding(slots)
        words = [self.executable, "-n", str(len(slots)), *options, *site.launcher_options]
        wrappers = [*anchored(site.wrapper), *anchored(chosen.wrapper)]
        return Command([*words, *wrappers, *program], environment)

    def oversubscribes(self, slots: list[Slot]) -> bool:
        return not self._site.slurm and len(slots) > usable_cpus()

    def ranks(self, identity: dict[str, Any]) -> list[Rank]:
        """Slurm's name for a node need not be its host name."""
        return [
            Rank.model_validate(
                rank | ({"host": rank["node"]} if self._site.slurm and rank["node"] else {})
            )
            for rank in identity["ranks"]
        ]

    def provenance(self, identity: dict[str, Any]) -> Provenance:
        # The paths of an image's libraries mean nothing out here; its digest stands for them.
        contained: dict[str, Any] = {"libraries": []} if self._site.build == "apptainer" else {}
        return real_provenance(identity | contained, self.environment)

    def _hosts(self, slots: list[Slot]) -> list[str]:
        if not self._site.slurm:
            return []
        counts = Counter(slot.node for slot in slots)
        if self._family == "other":  # such as Cray's PALS
            return ["--hosts", ",".join(counts), "--ppn", str(max(counts.values()))]
        option = "--host" if self._family == "open mpi" else "-hosts"
        return [option, ",".join(f"{node}:{count}" for node, count in counts.items())]

    def _binding(self, slots: list[Slot]) -> list[str]:
        """On this machine, a rank gets a hardware thread if cores are too few."""
        if self._family == "other":
            return []
        open_mpi, binding = self._family == "open mpi", self._site.binding
        if self.oversubscribes(slots):
            return ["--oversubscribe"] * open_mpi + ["--bind-to", "none"]
        crowded = not self._site.slurm and len(slots) > (psutil.cpu_count(logical=False) or 0) > 0
        unit = {"cores": "hwthread" if crowded else "core", "threads": "hwthread"}.get(
            binding, "none"
        )
        return ["--use-hwthread-cpus"] * (open_mpi and (crowded or unit == "hwthread")) + [
            "--bind-to",
            unit,
        ]

    @cached_property
    def _family(self) -> str:
        try:
            asked = [self.executable, "--version"]
            done = subprocess.run(
                asked, env=self.environment, capture_output=True, errors="replace", timeout=10
            )
        except (OSError, subprocess.TimeoutExpired):
            return "other"  # The launch itself will fail, and say why.
        if "Open MPI" in done.stdout or "OpenRTE" in done.stdout:
            return "open mpi"
        return "hydra" if "HYDRA" in done.stdout or "Intel(R) MPI" in done.stdout else "other"
