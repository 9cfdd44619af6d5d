"""The text of iperf3."""

import shutil
import socket
import subprocess

import pytest
from pytest import approx

from test_logs_wrapped import points, tables

pytestmark = pytest.mark.usefixtures("folder")


def iperf3(*summary, streams=(5,), start="Connecting to host b, port 5201"):
    lines = [start, *(f"[{n:3}] local a port 400{n} connected to b port 5201" for n in streams)]
    lines += [f"[{n:3}]   0.00-1.00   sec   100 MBytes   839 Mbits/sec" for n in streams]
    return "\n".join(
        [*lines, *(row.replace("@", " 0.00-1.00  sec  1 MBytes ") for row in summary), ""]
    )


IPERF3 = iperf3("[  5] @ 8.25 Gbits/sec  0  sender", "[  5] @ 8.00 Gbits/sec  receiver")


@pytest.mark.parametrize(
    ("text", "axes", "rate"),
    [
        (IPERF3, ("TCP", 1), 1e9),
        (IPERF3.splitlines()[-1] + "\n", ("TCP", 1), 1e9),
        (iperf3("[  5] @ 3.00 MBytes/sec  receiver"), ("TCP", 1), 3 * 2**20),
        (
            iperf3(
                *(f"[{n}] @ {rate} Mbits/sec  receiver" for n, rate in ((" 99", 8), (100, 8))),
                "[SUM] @ 16.8 Mbits/sec  receiver",
                streams=(99, 100),
            ),
            ("TCP", 2),
            2.1e6,
        ),
        (
            iperf3("[  5] @ 80.0 Mbits/sec  0.01 ms  25/100 (25%)", "[  5] Sent 100 datagrams"),
            ("UDP", 1),
            7.5e6,
        ),
        (iperf3("[  5] @ 8.00 Mbits/sec  receiver", streams=(5, 7)), ("TCP", 2), "missing"),
        (iperf3("[  5] @ 0.00 bits/sec  receiver"), ("TCP", 1), "failed"),
        (iperf3("iperf3: error - control socket has closed"), ("TCP", 1), "failed"),
        (
            "iperf3: error - unable to connect to server: Connection refused\n",
            (None, None),
            "failed",
        ),
    ],
)
def test_iperf3s_text_gives_the_rate_at_the_receiver(text, axes, rate):
    assert points(text, "bandwidth", "protocol", "streams") == {axes: rate}


@pytest.mark.skipif(not shutil.which("iperf3"), reason="iperf3 is not on PATH")
def test_the_text_of_a_real_iperf3_client_agrees_with_its_servers_json():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = ["--port", str(unused.getsockname()[1])]
    listen = ["iperf3", "--server", "--one-off", "--json", "--bind", "127.0.0.1", *port]
    send = ["iperf3", "--client", "127.0.0.1", *port, "--bytes", "8M", "--parallel", "2"]
    with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as server:
        try:
            clients = (subprocess.run(send, capture_output=True, text=True) for _ in range(2000))
            text = next(client.stdout for client in clients if not client.returncode)
            of_server = server.communicate(timeout=30)[0]
        finally:
            server.kill()
    axes = "bandwidth", "protocol", "streams"
    assert points(text, *axes) == approx(points(of_server, *axes), rel=0.01)


def test_iperf3s_server_counts_once_and_each_direction_has_its_metric():
    server = IPERF3.replace("Connecting to host", "Accepted connection from")
    server = server.replace(
        "a port 4005 connected to b port 5201", "b port 5201 connected to a port 4005"
    )
    assert tables(server + IPERF3) == tables(IPERF3) == tables(server)
    both = iperf3("[  5][TX-C] @ 8.00 Gbits/sec receiver", "[  7][RX-C] @ 800 Mbits/sec receiver")
    assert tables(both)[0].values == {"bandwidth": [1e9], "reverse_bandwidth": [1e8]}
