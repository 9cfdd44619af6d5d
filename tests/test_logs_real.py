"""Logs that the tools themselves wrote: from real sites, and here and now."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx
from ruamel.yaml import YAML

from folder import SAMPLES, needs_samples, value
from hopmark.core.workspace import BUNDLED
from logs import read

pytestmark = pytest.mark.usefixtures("folder")

FACTORS = {"us": 1e-6, "t[usec]": 1e-6, "MB/s": 1e6, "Mbytes/sec": 1e6, "GB/s": 1e9}
FACTORS |= {"Messages/s": 1, "Gflops/seconds": 1e9}
METRICS = {
    "time": ("Latency", "Avg Latency", "Overall", "t_avg", "time"),
    "time_slowest": ("Max Latency",),
    "time_pure": ("Pure Comm.",),
    "bandwidth": ("Bandwidth", "MB/s", "Mbytes/sec", "Best Rate"),
    "message_rate": ("Messages/s",),
    "ring_latency": ("RandomlyOrderedRingLatency_usec",),
    "ring_bandwidth": ("RandomlyOrderedRingBandwidth_GBytes",),
    "triad": ("StarSTREAM_Triad",),
    "flops": ("flops_value",),
}


def obtained(table, text, benchmark, key, column):
    """What a row of EXPECTED.tsv points at."""
    if column.startswith("count"):
        launches = table[table["status"] == "ok"].groupby("benchmark")["launch"].nunique()
        return launches.sum() if benchmark == "all" else launches.min()
    if column == "Validation":
        return "Pass" if table["checked"].all() else "unchecked"
    name, _, which = column.rstrip("]").partition(" [")
    name = key if name == "summary" else name
    metric = next((metric for metric, names in METRICS.items() if name in names), name)
    where = {"benchmark": key if benchmark == "stream" else benchmark}
    count = int(re.sub(r"\D", "", which) or 1)
    if key.startswith("jobid="):
        where["launch"] = list(dict.fromkeys(re.findall(r"jobid=\d+", text))).index(key) + 1
    elif "display_name" in text:
        parameters = re.findall(r"%(\w+)=(\d+)", text.splitlines()[count])
        where |= {axis: int(given) for axis, given in parameters} | {"launch": 1}
    else:
        where |= {"ranks" if "processes" in which else "launch": count}
        where |= {"size_bytes": int(key)} if key.isdigit() else {}
    return value(table, metric, **where)


@needs_samples
def test_real_sites_logs_read_as_expected():
    rows = [line.split("\t") for line in (SAMPLES / "EXPECTED.tsv").read_text().splitlines()[1:]]
    rows = [row for row in rows if row[1] != "topology"]
    texts = {file: (SAMPLES / file).read_text() for file, *_ in rows}
    tables = {file: read(text) for file, text in texts.items()}
    assert rows
    for file, benchmark, key, column, given, unit in rows:
        expected = given if unit == "text" else approx(float(given) * FACTORS.get(unit, 1))
        assert obtained(tables[file], texts[file], benchmark, key, column) == expected, (file, key)


def on_two_ranks(program, *arguments):
    """Under the launcher that stands beside the program, which is of its own MPI."""
    if not (path := shutil.which(program)):
        pytest.skip(f"{program} is not on PATH")
    launcher = shutil.which("mpiexec", path=Path(path).parent) or "mpiexec"
    local = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}
    local |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return subprocess.check_output(
        [launcher, "-n", "2", path, *arguments],
        env=os.environ | local | {"I_MPI_FABRICS": "shm"},
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def assert_rate_is_size_over_time(table, size):
    time, rate = (value(table, metric, size_bytes=size) for metric in ("time", "bandwidth"))
    assert rate == approx(size / time, rel=0.02)


@pytest.mark.real
def test_live_netpipe_reads_alike_from_the_screen_and_its_file():
    screen = read(on_two_ranks("NPopenmpi", "-l", "16384", "-u", "65536", "-n", "20", "-p", "0"))
    file = read(Path("np.out").read_text())
    for table in (screen, file):
        assert_rate_is_size_over_time(table, 65536)
    assert value(screen, size_bytes=65536) == approx(value(file, size_bytes=65536), rel=0.01)


@pytest.mark.real
def test_live_hpcc_has_every_figure(folder):
    bundled = YAML().load(BUNDLED / "config/benchmarks/hpcc.yaml")
    folder.write("hpccinf.txt", bundled["files"]["hpccinf.txt"].format(order=200, ranks=2))
    on_two_ranks("hpcc")
    text = Path("hpccoutf.txt").read_text()
    table = read(text)
    assert (set(table["benchmark"]), set(table["status"])) == ({"hpcc"}, {"ok"})
    in_the_body = re.search(r"Randomly +Ordered Ring Bandwidth: +(\S+) MB/s", text)[1]
    assert value(table, "ring_bandwidth", ranks=2) == approx(float(in_the_body) * 1e6, rel=1e-4)


@pytest.mark.real
def test_live_imb_has_every_row():
    table = read(on_two_ranks("IMB-MPI1", "-msglog", "15:16", "-iter", "20", "PingPong", "Barrier"))
    assert (set(table["benchmark"]), set(table["status"])) == ({"PingPong", "Barrier"}, {"ok"})
    assert_rate_is_size_over_time(table, 65536)
