"""Groups of nccl-tests, and its JSON."""

import itertools
import json
import re

import pytest

import tool_logs
from folder import in_process
from test_logs_wrapped import points, tables

pytestmark = pytest.mark.usefixtures("folder")


def split(group_of, **settings):
    """A run of four ranks on two hosts, in groups."""
    log = tool_logs.nccl(sizes=[4096], **settings)
    return re.sub(r"Rank  (\d) Group  0", lambda m: f"Rank {m[1]} Group {group_of(int(m[1]))}", log)


def test_split_groups_of_nccl_are_curves_of_their_own():
    whole = split(lambda rank: 0)
    across, within = split(lambda r: r % 2, bus=1, time=40), split(lambda r: r // 2, bus=1, time=5)
    axes = "groups", "ranks", "nodes", "collective", "launch"
    assert points(whole + across + within, "time", *axes) == {
        (None, 4, 2, "all_reduce", 1): 20e-6,
        (2, 2, 2, "all_reduce", 1): 40e-6,
        (2, 2, 1, "all_reduce", 1): 5e-6,
    }


@pytest.mark.parametrize("lacking", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("heading", ["", "# Using devices\n"])
def test_a_table_of_nccl_without_its_settings_line_keeps_its_own_ranks(lacking, heading):
    four = tool_logs.nccl(sizes=[4096])
    two = re.sub(r"#  Rank  [23] .*\n", "", tool_logs.nccl(sizes=[4096], bus=1, time=8))
    logs = [
        re.sub("(# nThread.*\n)", heading if n in lacking else rf"\1{heading}", log)
        for n, log in enumerate((two, four))
    ]
    assert points("".join(logs), "time", "ranks", "nodes", "collective") == {
        (2, 1, "all_reduce"): 8e-6,
        (4, 2, "all_reduce"): 20e-6,
    }


def test_nccls_text_needs_no_hash_marks():
    assert tables(re.sub("(?m)^#", "", tool_logs.NCCL * 2)) == tables(tool_logs.NCCL * 2)


def nccl_json(gpus=1, wrong=0.0, groups=1):
    def result(size, time):
        rates = {"time": time, "alg_bw": 1.5, "bus_bw": 2.25, "nwrong": 0.0}
        row = {"size": size, "count": size // 4, "type": "float", "redop": "sum", "root": "    -1"}
        return row | {"out_of_place": rates, "in_place": rates | {"nwrong": wrong * (size > 8)}}

    devices = [{"rank": n * gpus, "group": n % groups, "hostname": f"b{n // 2}"} for n in range(4)]
    return {
        "version": 1,
        "start_time": "2025-02-03 04:05:06",
        "args": ["/opt/bin/all_reduce_perf_mpi", "-J", "out.json"],
        "env": ["TOKEN=marker"],
        "nccl_version": 22803,
        "config": {"nthreads": 1, "ngpus": gpus, "maximum_bytes": 64, "devices": devices},
        "results": [result(8, 12.125), result(64, 14.5)],
        "out_of_bounds": {"count": int(wrong), "okay": not wrong},
    }


@pytest.mark.parametrize("indent", [None, 2])
def test_nccls_json_gives_its_ranks_times_and_failures(indent):
    text = json.dumps(nccl_json(gpus=2, wrong=3.0, groups=2), indent=indent)
    assert points(text, "time", "benchmark", "groups", "ranks", "nodes", "size") == {
        ("all_reduce_perf", 2, 4, 2, 8): 12.125e-6,
        ("all_reduce_perf", 2, 4, 2, 64): "failed",
    }
    (table,) = tables(text)
    assert (table.values["bus_bandwidth_in_place"][0], table.coarse) == (2.25e9, None)
    assert tables(json.dumps(json.loads(text), sort_keys=True, indent=indent)) == [table]
    assert "marker" not in table.model_dump_json()


def test_inspect_finds_the_hosts_in_nccls_json(folder):
    for number, pair in enumerate(itertools.combinations("abcde", 2)):
        report = nccl_json()
        report["config"]["devices"] = [{"pid": 7, "hostname": host} for host in pair]
        for result in report["results"]:
            result["out_of_place"]["time"] *= 3 if "c" in pair else 1
        folder.write(f"logs/{number}.json", json.dumps(report))
    rows = in_process("inspect", "logs", status=1).stdout.splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["high latency of node", "c"]]
