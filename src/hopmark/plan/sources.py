"""The identity of a build, which is known before anything is compiled."""

from hopmark.core.files import tree_digest
from hopmark.core.workspace import BUNDLED

_SOURCES = ("**/*.[ch]", "**/*.[ch]pp", "**/CMakeLists.txt")


def build_key(simulated: bool) -> str:
    folders = ("benchmarks", "simulators") if simulated else ("benchmarks",)
    patterns = [f"{folder}/{pattern}" for folder in folders for pattern in _SOURCES]
    return f"{'smpi' if simulated else 'mpi'}-{tree_digest(BUNDLED, patterns)}"
