"""The logs of GPUs' and NICs' benchmarks when they are joined, prefixed, cut or garbled."""

import json
import random
import re

import pytest

from hopmark import InputError
from logs import read
from test_logs_cxi import CXI
from test_logs_gpus import NVBANDWIDTH, P2P
from test_logs_iperf3 import IPERF3
from test_logs_nccl import nccl_json
from test_logs_perftest import PERFTEST_LAT
from test_logs_superbench import SUPERBENCH
from test_logs_wrapped import PREFIXES, between_lines, tables, values, wrapped

pytestmark = pytest.mark.usefixtures("folder")


OUTPUTS = {
    "nccl-tests": json.dumps(nccl_json()) + "\n",
    "perftest": PERFTEST_LAT,
    "iperf3": IPERF3,
    "nvbandwidth": NVBANDWIDTH,
    "p2pBandwidthLatencyTest": P2P,
    "cxi-utils": CXI,
    "SuperBench": SUPERBENCH,
}


def test_all_of_them_may_share_a_file_and_a_parquet_table():
    table = read("".join(OUTPUTS.values()))
    assert set(table["sweep"]) == set(OUTPUTS)
    assert len(table) == sum(len(read(text)) for text in OUTPUTS.values())
    assert table.to_parquet()


@pytest.mark.parametrize("name", OUTPUTS)
def test_prefixes_and_other_output_change_nothing_and_a_cut_gives_no_wrong_value(name):
    noise, text = random.Random(name), OUTPUTS[name]
    for prefix in PREFIXES:
        assert tables(wrapped(text, prefix, noise, between_lines)) == tables(text), prefix
    whole = values(text) | {None}
    for end in range(len(text)):
        assert values(text[:end]) <= whole, text[:end]


def test_a_garbled_log_is_read_or_refused():
    noise = random.Random(3)
    odd = ["", "0", "-1", "nan", "1e999", "9" * 30, "\N{SUPERSCRIPT TWO}", "null", "[]", "{}", "\n"]
    read_some = 0
    for _ in range(1500):
        words = re.split(r'("[^"\n]*"|\w+(?:\.\d+)?)', noise.choice(list(OUTPUTS.values())))
        for _ in range(noise.randrange(1, 4)):
            words[noise.randrange(len(words))] = noise.choice([*odd, noise.choice(words)])
        try:
            read_some += bool(tables("".join(words)))
        except InputError:
            continue
    assert read_some > 700
