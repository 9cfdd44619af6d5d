import subprocess
from pathlib import Path

import pytest

from hopmark.core.workspace import BUNDLED

# Prints the harness's counts, from files in the current folder in place of the kernel's.
PROGRAM = """
#include "internal.h"
#include <stdio.h>
#include <string.h>
FILE *__real_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *path, const char *mode) {
    return __real_fopen(strrchr(path, '/') + 1, mode);
}
int main(void) {
    hm_segments counts = hm_count_segments();
    printf("%.0f %.0f", counts.sent, counts.retransmitted);
}
"""


@pytest.mark.parametrize(("duplicates", "lost"), [({"TCPDSACKRecvSegs": 1224}, 5), ({}, 1229)])
def test_a_segment_that_was_only_reordered_does_not_count_as_lost(tmp_path, duplicates, lost):
    counts = {"OutSegs": 285986, "RetransSegs": 1229} | duplicates
    for file in ("snmp", "netstat"):
        with (tmp_path / file).open("w") as copy:
            for line in Path("/proc/net", file).read_text().splitlines()[::2]:
                protocol, *names = line.split()
                names = [name for name in names if name != "TCPDSACKRecvSegs"]
                names += list(duplicates) if protocol == "TcpExt:" else []
                print(protocol, *names, file=copy)
                print(protocol, *(counts.get(name, 0) for name in names), file=copy)
    harness = BUNDLED / "benchmarks/harness"
    (tmp_path / "main.c").write_text(PROGRAM)
    command = ["mpicc", f"-I{harness}", "main.c", harness / "retransmissions.c", "-Wl,--wrap=fopen"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output("./a.out", cwd=tmp_path, text=True) == f"285986 {lost}"
