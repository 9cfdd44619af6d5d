"""The JSON of perftest."""

import json
import re

import pytest
from pytest import approx

from test_logs_wrapped import points, tables

pytestmark = pytest.mark.usefixtures("folder")


def perftest_json(test="RDMA_Read_BW_Test", **results):
    info = {"test": test, "Dual_port": "OFF", "Device": "hca1", "Number_of_qps": 2, "Mtu": 1024}
    return json.dumps({"test_info": info, "results": {"MsgSize": 4096} | results}, indent=0) + "\n"


PERFTEST_LAT = perftest_json("Send_Latency_Test", t_typical=1.25, t_avg=1.75, percentile_99=2.25)


@pytest.mark.parametrize("printed", [7812.5, 65.536])
def test_the_unit_of_perftests_json_follows_from_its_message_rate(printed):
    text = perftest_json("RDMA_Read_Bidirectional_BW_Test", BW_average=printed, MsgRate=2.0)
    assert points(text, "bandwidth", "benchmark", "mode", "queue_pairs", "device", "size") == {
        ("ib_read_bw", "bidirectional", 2, "hca1", 4096): approx(8.192e9)
    }
    assert points(perftest_json(BW_average=printed, MsgRate=0), "bandwidth") == {(): "missing"}


def test_perftests_json_reads_alike_without_quotes_and_on_one_line():
    assert points(PERFTEST_LAT, "time", "benchmark") == {("ib_send_lat",): 1.75e-6}
    assert points(PERFTEST_LAT, "time_p99") == {(): 2.25e-6}
    older = re.sub(r"(\w)\n", r"\1,\n", PERFTEST_LAT.replace('"', ""))
    compact = json.dumps(json.loads(PERFTEST_LAT), separators=",:")
    assert tables(json.dumps(json.loads(compact), sort_keys=True, indent=2)) == tables(compact)
    assert tables(older) == tables(compact) == tables(PERFTEST_LAT)
