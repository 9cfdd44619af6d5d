"""scripts/setup.sh, on a PATH that holds only some of the tools."""

import shutil
import subprocess

from hopmark.core.workspace import BUNDLED


def test_what_cannot_be_installed_is_named_with_a_way_to_get_it(tmp_path):
    for tool in ("bash", "dirname", "cat", "cksum", "grep", "cc", "c++", "mpicc", "mpirun"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    script = BUNDLED / "scripts/setup.sh"
    done = subprocess.run([script], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "CMake: apt-get install cmake, or load its module" in done.stderr
    assert "openmpi" not in done.stderr
