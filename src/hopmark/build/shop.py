"""What every way of building shares: a place to work, and a log."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hopmark.core.errors import HopmarkError, shown
from hopmark.core.workspace import BUNDLED

_LOG_LINES_SHOWN = 15


@dataclass(frozen=True)
class Shop:
    scratch: Path
    environment: dict[str, str]
    log: Path

    def run(self, *words: str | Path, mend: str) -> str:
        """Return what a command prints, or raise an error that shows how its log ends."""
        command = list(map(str, words))
        if not shutil.which(command[0], path=self.environment.get("PATH")):
            raise HopmarkError(f"{command[0]} is not on PATH. {mend}")
        # An outer make's job server is not ours to use.
        environment = {
            k: v for k, v in self.environment.items() if k not in ("MAKEFLAGS", "MFLAGS")
        }
        done = subprocess.run(
            command,
            cwd=self.scratch,
            env=environment,
            capture_output=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
        )
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"$ {shlex.join(command)}\n{done.stdout}{done.stderr}")
        if done.returncode:
            tail = "\n".join((done.stdout + done.stderr).splitlines()[-_LOG_LINES_SHOWN:])
            raise HopmarkError(
                f"the benchmarks did not build:\n{tail}\nThe whole log is {shown(self.log)}. {mend}"
            )
        return done.stdout

    def copy_sources(self) -> Path:
        """For tools that write beside the sources, or want them in one folder."""
        root = self.scratch / "sources"
        for folder in ("benchmarks", "simulators"):
            shutil.copytree(BUNDLED / folder, root / folder, dirs_exist_ok=True)
        return root


def toolchain(text: str) -> dict[str, str]:
    """From the file that benchmarks/CMakeLists.txt installs."""
    return {name: value.strip() for name, _, value in (x.partition("=") for x in text.splitlines())}


TOOLCHAIN = "share/hopmark/toolchain.txt"
