"""Real MPI on this machine."""

import os
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from hopmark.plan.placement import Slot
from hopmark.plan.resources import usable_cpus
from hopmark.run.launcher import Command, Launcher
from hopmark.run.provenance import real_provenance
from hopmark.spec.site import Site
from hopmark.store.records import Provenance, Rank

_DEFAULTS = {
    # Containers run as root, which Open MPI refuses unless told twice.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # One machine needs no network but loopback.
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


class LocalLauncher(Launcher):
    def __init__(self, site: Site) -> None:
        self._site = site
        # Open MPI refuses a list to include beside a list to exclude.
        chosen = {name.replace("_exclude", "_include") for name in (*os.environ, *site.environment)}
        defaults = {name: value for name, value in _DEFAULTS.items() if name not in chosen}
        self._environment = defaults | site.environment

    def command(self, slots: list[Slot], program: Path, scratch: Path) -> Command:
        options = self._site.launcher_options or self._binding(slots)
        words = [self._site.launcher, "-n", str(len(slots)), *options, str(program)]
        return Command(words, self._environment)

    def oversubscribes(self, slots: list[Slot]) -> bool:
        return len(slots) > usable_cpus()

    def ranks(self, identity: dict[str, Any]) -> list[Rank]:
        return [Rank(**rank) for rank in identity["ranks"]]

    def provenance(self, identity: dict[str, Any]) -> Provenance:
        return real_provenance(identity, dict(os.environ) | self._site.environment)

    def _binding(self, slots: list[Slot]) -> list[str]:
        """A core a rank; a hardware thread if cores are too few."""
        open_mpi = "Open MPI" in self._version or "OpenRTE" in self._version
        if not open_mpi and "HYDRA" not in self._version:
            return []
        if self.oversubscribes(slots):
            return ["--oversubscribe"] * open_mpi + ["--bind-to", "none"]
        if len(slots) > (psutil.cpu_count(logical=False) or usable_cpus()):
            return ["--use-hwthread-cpus"] * open_mpi + ["--bind-to", "hwthread"]
        return ["--bind-to", "core"]

    @cached_property
    def _version(self) -> str:
        try:
            asked = [self._site.launcher, "--version"]
            return subprocess.run(asked, capture_output=True, errors="replace", timeout=10).stdout
        except (OSError, subprocess.TimeoutExpired):
            return ""  # The launch itself will fail, and say why.
