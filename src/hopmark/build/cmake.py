"""Building with CMake and the compilers on PATH."""

import os
import sys
from pathlib import Path

from hopmark.build.shop import TOOLCHAIN, Shop, toolchain
from hopmark.core.workspace import BUNDLED

_MEND = "'hopmark doctor' says what is missing."


def tool_path() -> str:
    """PATH, and then Hopmark's own folder, where `make SIMGRID=source` puts smpirun."""
    return os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])


def build_with_cmake(shop: Shop, prefix: Path, *options: str) -> dict[str, str]:
    tree = shop.scratch / "cmake"
    install = f"-DCMAKE_INSTALL_PREFIX={prefix}"
    shop.run("cmake", "-S", BUNDLED / "benchmarks", "-B", tree, install, *options, mend=_MEND)
    shop.run("cmake", "--build", tree, "--parallel", "2", "--target", "install", mend=_MEND)
    return toolchain((prefix / TOOLCHAIN).read_text())
