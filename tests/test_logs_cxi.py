"""The logs of Slingshot's cxi-utils."""

import pytest

from test_logs_wrapped import points

pytestmark = pytest.mark.usefixtures("folder")


def cxi(title, settings, header, *rows):
    return "\n".join(
        ["-" * 50, f"  CXI {title} Test", *settings, "-" * 50, header, *rows, "-" * 50, ""]
    )


CXI_RATES = "Send Size[B]  Sends  BW[MB/s]  PktRate[Mpkt/s]"
CXI = cxi("RDMA Send Bandwidth", ["Device   : cxi2"], CXI_RATES, "4096  500  12000.50  5.859375")


def test_cxis_tools_give_their_units_and_settings_and_a_server_counts_once():
    server = CXI.replace("cxi2", "cxi2\nLocal (server)  : NIC 0x1").replace(" 500 ", " - ")
    on_gpu = ["TX Mem  : GPU 1", "RX Mem  : System", "Bidirectional  : Enabled"]
    loopback = cxi("Loopback Bandwidth", on_gpu, CXI_RATES.replace("MB", "Gb"), "64  5  80.00  1.5")
    axes = "benchmark", "device", "send_buffer", "mode", "size", "launch"
    assert points(server + CXI + loopback, "bandwidth", *axes) == {
        ("cxi_send_bw", "cxi2", None, None, 4096, 1): 12000.5e6,
        ("cxi_gpu_loopback_bw", None, "gpu 1", "bidirectional", 64, 1): 1e10,
    }
    header = "RDMA Size[B]  Reads  Min[us]  Max[us]  Mean[us]  StdDev[us]"
    latency = cxi(
        "RDMA Read Latency", ["ReadNum Latency[us]", "0 2.5"], header, "8 9 2.1 2.9 2.25 0.1"
    )
    assert points(latency, "time", "benchmark", "size") == {("cxi_read_lat", 8): 2.25e-6}
