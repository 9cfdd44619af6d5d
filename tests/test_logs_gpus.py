"""The logs of nvbandwidth and p2pBandwidthLatencyTest, which copy between GPUs."""

import json

import pytest

from test_logs_wrapped import points

pytestmark = pytest.mark.usefixtures("folder")


NVBANDWIDTH = """\
nvbandwidth Version: v0.8
Device 0: Some GPU (00000000:01:00)

Running device_to_device_memcpy_write_ce.
memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)
           0         1
 0      0.00     21.25
 1     22.25       N/A

SUM device_to_device_memcpy_write_ce 43.50

Waived:
Running host_to_device_bidirectional_memcpy_sm.
memcpy SM CPU(row) <-> GPU(column) Read1 bandwidth (GB/s)
           0
 0     10.25

SUM host_to_device_bidirectional_memcpy_sm_read1 10.25

memcpy SM CPU(row) <-> GPU(column) Total bandwidth (GB/s)
           0
 0     20.75

SUM host_to_device_bidirectional_memcpy_sm_total 20.75

Running host_device_latency_sm.
memory latency SM CPU(row) <-> GPU(column) (ns)
           0
 0    750.50

SUM host_device_latency_sm 750.50

Running multinode_bisect_write_ce.
Bisect benchmarking, simultaneous write CE BW
             0
2->0     33.25

SUM multinode_bisect_write_ce 33.25
"""


def test_nvbandwidth_gives_each_measured_cell():
    failed = "Running all_to_host_memcpy_ce.\nError: out of memory\n"
    assert points(NVBANDWIDTH + failed, "bandwidth", "benchmark", "direction", "row", "column") == {
        ("device_to_device_memcpy_write_ce", None, 0, 1): 21.25e9,
        ("device_to_device_memcpy_write_ce", None, 1, 0): 22.25e9,
        ("host_to_device_bidirectional_memcpy_sm", "first", 0, 0): 10.25e9,
        ("host_to_device_bidirectional_memcpy_sm", "total", 0, 0): 20.75e9,
        ("multinode_bisect_write_ce", None, 2, 0): 33.25e9,
        ("all_to_host_memcpy_ce", None, None, None): "failed",
    }
    assert points(NVBANDWIDTH, "time") == {(): 750.5e-9}


def test_nvbandwidths_json_joins_the_matrices_of_both_directions():
    case = {
        "bandwidth_description": "memcpy CE GPU(row) <-> GPU(column) Total bandwidth (GB/s)",
        "bandwidth_matrix": [["N/A", "10.5"], ["N/A", "11.5"], ["N/A", "22"]],
        "name": "both_ce",
        "status": "Passed",
    }
    report = {"nvbandwidth": {"testcases": [case, {"name": "other_ce", "status": "Waived"}]}}
    assert points(json.dumps(report, indent="\t"), "bandwidth", "direction", "row", "column") == {
        ("first", 0, 1): 10.5e9,
        ("second", 0, 1): 11.5e9,
        ("total", 0, 1): 22e9,
    }


P2P = """\
P2P Connectivity Matrix
     D\\D     0     1
     0\t     1     1
     1\t     1     1
Unidirectional P2P=Enabled Bandwidth (P2P Reads) Matrix (GB/s)
   D\\D     0      1
     0 900.25  41.25
     1  42.25 901.25
P2P=Disabled Latency Matrix (us)
   GPU     0      1
     0   1.25  11.25
     1  12.25   1.75

   CPU     0      1
     0   2.25   7.25
     1   8.25   2.75
"""


def test_p2p_tells_senders_clocks_and_repeats_apart():
    axes = "peer_access", "mode", "sender", "receiver", "launch"
    rates, times = points(P2P * 2, "bandwidth", *axes), points(P2P * 2, "time", *axes)
    assert (len(rates), rates["enabled", "read", 1, 0, 2]) == (8, 41.25e9)
    assert (len(times), times["disabled", None, 0, 1, 1]) == (8, 11.25e-6)
    assert points(P2P, "cpu_time", "sender", "receiver")[0, 1] == 7.25e-6
    assert points(P2P[: P2P.index("     1  42")], "bandwidth", *axes[2:4])[0, 1] == "missing"
