"""Building the benchmarks with CMake and the compilers on PATH."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from hopmark.core.errors import HopmarkError, shown
from hopmark.core.files import replace_file, replacing_folder
from hopmark.core.workspace import BUNDLED
from hopmark.plan.sources import build_key
from hopmark.store.results import Results

_DESCRIPTION = "build.json"
_LOG_LINES_SHOWN = 15


def is_built(results: Results, key: str) -> bool:
    return (results.build(key) / _DESCRIPTION).exists()


def describe_build(results: Results, key: str) -> dict[str, str]:
    described: dict[str, str] = json.loads((results.build(key) / _DESCRIPTION).read_bytes())
    return described


def build(results: Results, key: str) -> None:
    """Install into the results folder. Nothing there depends on where that folder is."""
    simulated = key == build_key(simulated=True)
    if key != build_key(simulated):
        raise HopmarkError("the benchmark sources changed after the plan was made. Run again.")
    if not shutil.which("cmake"):
        raise HopmarkError("cmake is not on PATH. Run 'make setup', or load its module.")
    prefix = results.build(key)
    log = prefix.with_name(f"{key}.log")
    with tempfile.TemporaryDirectory() as tree, replacing_folder(prefix) as draft:
        configure = ["-S", str(BUNDLED / "benchmarks"), "-B", tree]
        configure += [
            f"-DHOPMARK_SIMULATED={simulated}",
            f"-DCMAKE_INSTALL_PREFIX={draft.resolve()}",
        ]
        _cmake(configure, log)
        _cmake(["--build", tree, "--parallel", "2", "--target", "install"], log)
        lines = (draft / "share/hopmark/toolchain.txt").read_text().splitlines()
        described = {name: value.strip() for name, _, value in (x.partition("=") for x in lines)}
        described |= {"build": key, "source commit": _commit()}
        (draft / _DESCRIPTION).write_text(json.dumps(described, indent=2))
    log.unlink(missing_ok=True)


def _cmake(arguments: list[str], log: Path) -> None:
    # An outer make's job server is not ours to use.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
    done = subprocess.run(
        ["cmake", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        errors="replace",
    )
    if done.returncode:
        replace_file(log, done.stdout)
        tail = "\n".join(done.stdout.splitlines()[-_LOG_LINES_SHOWN:])
        raise HopmarkError(
            f"the benchmarks did not build:\n{tail}\nThe whole log is {shown(log)}. "
            "'make setup' installs the compilers, MPI and SimGrid."
        )


def _commit() -> str:
    if not ((BUNDLED / ".git").exists() and shutil.which("git")):
        return "unknown"
    command = ["git", "-C", str(BUNDLED), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
