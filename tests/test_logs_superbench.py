"""The summaries of SuperBench."""

import json
from pathlib import Path

import pytest

from hopmark.importers.logs.reading import read_log
from test_logs_wrapped import points

pytestmark = pytest.mark.usefixtures("folder")


SUMMARY = {
    "kernel-launch/wall_time": 0.01,
    "nccl-bw:nvlink/0/allreduce_1024_time": 30.5,
    "nccl-bw:nvlink/1/allreduce_1024_time": 31.5,
    "ib-loopback/ib_write_bw_4096:2": 12.5,
    "ib-loopback/IB_read_4096_Avg_3:1": 1000.0,
    "ib-traffic/ib_write_bw_4096_gpu-to-gpu_0_1:n1_n2:0": -1.0,
    "mem-bw/return_code:3": 5,
    "mem-bw/return_code:0": 0,
    "node": "n1",
}
SUPERBENCH = json.dumps(SUMMARY) + "\n"


def test_superbench_gives_each_nodes_values_and_failures():
    assert points(SUPERBENCH, "time", "node", "variant", "collective", "size", "launch") == {
        ("n1", "nvlink", "allreduce", 1024, 1): 30.5e-6,
        ("n1", "nvlink", "allreduce", 1024, 2): 31.5e-6,
    }
    assert points(SUPERBENCH, "bandwidth", "benchmark", "nic", "rank", "client") == {
        ("ib-loopback", 2, None, None): 12.5e9,
        ("ib-loopback", 3, 1, None): 1000 * 2**20,
        ("ib-traffic", 0, None, "n2"): "failed",
        ("mem-bw", None, 3, None): "failed",
    }
    assert "no unit of kernel-launch" in read_log(SUPERBENCH, Path("log")).notes[0]


def test_a_node_of_superbench_with_no_results_is_missing():
    nodes = [
        {"node": "n1"},
        {"mem-bw/h2d_bw": None, "node": "n2"},
        {"mem-bw/h2d_bw": 9, "node": "n3"},
    ]
    text = "".join(f"{json.dumps(node)}\n" for node in nodes)
    assert points(text, "bandwidth", "node") == {
        ("n1",): "missing",
        ("n2",): "missing",
        ("n3",): 9e9,
    }
