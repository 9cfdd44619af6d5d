"""The link scan on true routes: ports, load, latency, and faults that come and go."""

import itertools
import json
import random
import subprocess
from collections import Counter
from types import SimpleNamespace

import pandas as pd
import pytest

from bench import subnets
from hopmark.health.scan.findings import with_counters
from hopmark.health.scan.intermittent import unsteady_parts
from hopmark.health.scan.routes import RouteComponent, Routes
from hopmark.health.scan.scanner import Scanner
from hopmark.measure.runner.counters import CounterLog
from hopmark.store.scans import Transfer
from hopmark.topology.cabling import Cabling, Rate
from hopmark.topology.fabric import Fabric
from hopmark.topology.formats import infiniband

TREE = Fabric(subnets.fat_tree(4, 2, 4, parallel=2))
HALF_RATE_HOSTS = Fabric(subnets.fat_tree(4, 2, 8, parallel=2, host_rate=Rate(2, "HDR")))
CABLE = RouteComponent("link", "leaf1 port 6 to spine0 port 4")
HDR_BYTES_PER_S = 25e9


def scanned(fabric, share=lambda part, time: 1, late=(), passes=1, seed=1):
    """Pairs share a link fairly. `share` gives what a part has left of its rate in each round."""
    routes, noise, clock = Routes(fabric, 0, known=True), random.Random(seed), itertools.count()
    nic_rate = fabric.cable_of(fabric.host_port("n0", 0)).rate.bytes_per_s

    def one_round(pairs, time):
        users = Counter(part for pair in pairs for part in routes.of(pair).parts)
        for pair in pairs:
            crossed = [part for part in routes.of(pair).parts if part.direction]
            rate = min(
                (nic_rate if p.kind == "NIC" else HDR_BYTES_PER_S / users[p])
                * share(p.whole(), time)
                for p in crossed
            )
            delayed = (routes.of(pair).parts | routes.of(pair[::-1]).parts) & set(late)
            latency_s = (3e-6 if delayed else 1.5e-6) * noise.gauss(1, 0.05)
            yield Transfer(pair, rate * noise.gauss(1, 0.03), None, latency_s)

    scanner = Scanner(list(fabric.routers_of), routes, 0, passes=passes)
    rounds = scanner.schedule.rounds(0)
    return scanner.run(rounds, lambda some: [list(one_round(r, next(clock))) for r in some])[0]


def halved(slow, when=lambda time: True):
    return lambda part, time: 0.5 if part == slow and when(time) else 1


def cables(fabric):
    routes = Routes(fabric, 0, known=True)
    return sorted({routes.part_of(channel).whole() for channel in fabric.channels()})


def test_each_cable_is_crossed_both_ways_and_named_by_its_ports_among_parallel_ones():
    healthy = scanned(TREE)
    assert (healthy.findings, healthy.directions_covered, healthy.directions_routed) == ([], 32, 32)
    for cable in cables(TREE):
        (finding,) = scanned(TREE, halved(cable)).findings
        assert finding.in_words().startswith(f"link {cable.name}: slow (")
        assert " to ".join(f"{at} port {port}" for at, port in finding.cables[0]) == cable.name


def test_without_tables_no_two_pairs_of_a_round_can_meet_on_an_uplink():
    routes = Routes.of_site(TREE, None)
    for pairs in Scanner(list(TREE.routers_of), routes, 16).schedule.rounds(1000):
        leaves = [routes.router(n) for pair in pairs if TREE.hops(*pair) for n in pair]
        assert len(leaves) == len(set(leaves))


def test_a_slow_nic_comes_with_its_switch_and_port():
    (finding,) = scanned(TREE, halved(RouteComponent("NIC", "n6"))).findings
    assert finding.in_words().endswith("its cable joins n6 mlx5_0 port 1 and leaf1 port 3")


def test_a_cable_that_still_outruns_one_pair_is_found_by_filling_it():
    healthy = scanned(HALF_RATE_HOSTS)
    assert (healthy.findings, healthy.directions_to_fill, healthy.directions_filled) == ([], 32, 32)
    for cable in cables(HALF_RATE_HOSTS)[::3]:
        (finding,) = scanned(HALF_RATE_HOSTS, halved(cable)).findings
        assert finding.in_words().startswith(f"link {cable.name}: slow with 2 pairs at once (")
        assert finding.share == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("part", [CABLE, RouteComponent("NIC", "n9")])
def test_a_part_that_adds_latency_is_named_though_it_keeps_its_rate(part):
    (finding,) = scanned(TREE, late=[part]).findings
    assert (finding.parts, finding.cause) == ([part[:2]], "adds latency")
    assert finding.latency_ratio == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("part", [CABLE, RouteComponent("NIC", "n9")])
@pytest.mark.parametrize("seed", range(2))
def test_a_part_that_is_slow_a_third_of_the_time_is_intermittent(part, seed):
    at_times = halved(part, lambda time: (time + 7 * seed) % 30 < 10)
    (finding,) = scanned(TREE, at_times, passes=8, seed=seed).findings
    assert (finding.parts, finding.cause[:12]) == ([part[:2]], "intermittent")


def test_a_stray_slow_measurement_does_not_turn_an_unsteady_link_into_its_switch():
    routes = Routes(TREE, 0, known=True)
    pairs = list(itertools.permutations(TREE.routers_of, 2))
    crossing = [pair for pair in pairs if CABLE in routes.of(pair).parts]
    beside = [("n4", "n5"), ("n6", "n7")]  # under the cable's leaf
    elsewhere = [
        pair for pair in pairs if RouteComponent("switch", "leaf1") not in routes.of(pair).parts
    ]
    history = [
        SimpleNamespace(pair=pair, bytes_per_s=0.5 if turn % 3 == 0 and pair in crossing else 1)
        for turn in range(9)
        for pair in (*crossing, *elsewhere)
    ]
    history += [SimpleNamespace(pair=pair, bytes_per_s=0.5) for pair in beside]
    diagnosis = SimpleNamespace(suspects=[], norm=lambda pair: SimpleNamespace(usual=1, least=0.8))
    (found,) = unsteady_parts(routes, history, diagnosis)
    assert found.is_intermittent and found.suspect.located == {CABLE}


def test_congestion_that_passes_is_no_finding_whether_on_one_link_or_on_all():
    once = scanned(TREE, halved(CABLE, lambda time: 30 < time < 70), passes=8)
    assert (once.findings, [noted.parts for noted in once.passing]) == ([], [[CABLE[:2]]])
    everywhere = scanned(TREE, lambda part, time: 0.5 if time % 30 < 10 else 1, passes=8)
    assert everywhere.findings == []


def test_a_nic_that_turns_slow_during_the_scan_is_a_finding_unless_it_recovers():
    nic = RouteComponent("NIC", "n9")
    (finding,) = scanned(TREE, halved(nic, lambda time: time > 30), passes=8).findings
    assert (finding.nodes, finding.cause[:27]) == (["n9"], "became slow during the scan")
    recovered = scanned(TREE, halved(nic, lambda time: 30 < time < 70), passes=8)
    assert (recovered.findings, [noted.parts for noted in recovered.passing]) == ([], [[nic[:2]]])


def test_a_real_site_trusts_only_routes_that_its_files_give(tmp_path):
    whole = subnets.fat_tree(4, 2, 2, rails=2)
    fabric = Fabric(Cabling(whole.devices, whole.cables[1:]))  # n0 lacks its first adapter
    assert not Routes.of_site(fabric, 0).known
    subnets.write_tables(fabric, tmp_path / "tables")
    infiniband.set_tables(fabric, infiniband.read_tables(fabric, [tmp_path / "tables"]))
    first, unchosen = Routes.of_site(fabric, 0), Routes.of_site(fabric, None)
    assert (first.known, first.router("n0"), first.router("n1")) == (True, None, 0)
    assert unchosen.router("n1") is None


@pytest.mark.real
def test_hosts_counters_are_read_from_sysfs_and_what_grew_stands_beside_a_finding(built, builds):
    files = {
        "infiniband/mlx5_0/ports/1/counters/symbol_error": ("3", "10"),
        "infiniband/mlx5_0/ports/1/counters/port_xmit_data": ("5", "900"),
        "infiniband/mlx5_0/ports/1/hw_counters/packet_seq_err": ("0", "2"),
        "infiniband/mlx5_0/ports/1/counters/port_rcv_errors": ("65535", "65535"),
        "infiniband/mlx5_0/ports/1/counters/port_xmit_wait": ("4294967295", "4294967295"),
        "infiniband/rxe0/ports/1/hw_counters/ack_deferred": ("1", "900"),  # traffic
        "infiniband/rxe0/ports/1/hw_counters/duplicate_request": ("0", "3"),
        "infiniband/efa0/ports/1/hw_counters/unresponsive_remote_events": ("0", "1"),
        "infiniband/efa0/ports/1/hw_counters/impaired_remote_conn_events": ("0", "4"),
        "infiniband/irdma0/ports/1/hw_counters/InProtoErrors": ("0", "5"),
        "net/eth0/statistics/rx_crc_errors": ("4", "4"),
        "net/eth0/statistics/rx_dropped": ("50", "6"),  # reset meanwhile
        "cxi/cxi0/device/telemetry/hni_pcs_uncorrected_cw": ("1@17.5", "8@19.5"),
    }
    built.write("points.txt", "id=0 loop=counters classes=class groups=0:1")
    command = ["mpirun", "--allow-run-as-root", "-n", "2", builds[0] / "bin/hopmark-p2p"]
    log = CounterLog()
    for reading in (0, 1):
        for path, counts in files.items():
            built.write(f"class/{path}", counts[reading])
        said = subprocess.check_output(
            [*command, "--points", "points.txt", "--ranks", "2"], text=True
        )
        log.add_hosts(["n6", "n7"], json.loads(said.rpartition("hopmark: ")[2])["profile"])
    (finding,) = scanned(TREE, halved(RouteComponent("NIC", "n6"))).findings
    finding = with_counters(finding, log.grown(), log.stuck())
    assert finding.stuck == {"n6 mlx5_0 port 1": ["port_rcv_errors"]}
    assert "at n6 mlx5_0 port 1, port_rcv_errors is stuck at its maximum" in finding.in_words()
    assert finding.counters == {
        "n6 rxe0 port 1": {"duplicate_request": 3},
        "n6 efa0 port 1": {"unresponsive_remote_events": 1, "impaired_remote_conn_events": 4},
        "n6 irdma0 port 1": {"InProtoErrors": 5},
        "n6 mlx5_0 port 1": {"symbol_error": 7, "packet_seq_err": 2},
        "n6 eth0": {"rx_dropped": 6},
        "n6 cxi0": {"hni_pcs_uncorrected_cw": 7},
    }


MACHINE = """
    title: Hosts at half the rate of the links
    topology: {file: fabric.txt, routes: tables.txt}
    node: {cores: 1, injection_rate: 12 GB/s, memory_rate: 9 GB/s, memory_latency: 1 us}
    mpi: {latency: 1.1 us, overhead: 0.1 us, eager_limit: 16 KiB}
    network: {hop_latency: 0.2 us, links: {link: {rate: 24 GB/s}}}
    faults: [{switch: leaf1, port: 10, share: 50%}, {switch: leaf3, port: 2, share: 50%}]
"""


def test_a_simulated_fabric_is_scanned_by_its_tables_and_drawn_with_the_findings(built):
    built.write("fabric.txt", subnets.as_ibnetdiscover(HALF_RATE_HOSTS.cabling))
    subnets.write_tables(HALF_RATE_HOSTS, built.root / "tables.txt")
    built.study(
        "sweeps: [{benchmark: linkscan, size: 1 MiB, all_pairs_up_to: 0, pairs: {scan: all}}]"
    )
    built.measure(built.write("m.yaml", MACHINE))
    built.hopmark("report", "--target", "m.yaml", "--study", "mine")
    report = built.results.reports / "mine"
    assert pd.read_csv(report / "findings.csv").iloc[:, 3:7].to_numpy().tolist() == [
        ["n25 mlx5_0", 1, "leaf3", 2],
        ["leaf1", 10, "spine0", 4],
    ]
    drawn = pd.read_csv(report / "figures/fabric.csv").dropna(subset="number")
    assert list(drawn["name"]) == ["n25", "leaf1 to spine0"]


def test_any_of_our_benchmarks_of_a_pair_can_be_the_probe(built):
    machine = MACHINE.replace(
        "{file: fabric.txt, routes: tables.txt}", "{kind: crossbar, ports: 4}"
    )
    machine = machine.replace(", links: {link: {rate: 24 GB/s}}", "").partition("faults")[0]
    built.study("sweeps: [{benchmark: bibandwidth, size: 1 MiB, window: 2, pairs: {scan: all}}]")
    rows = built.measure(built.write("m.yaml", machine + "faults: [{node: nid00002, share: 50%}]"))
    (finding,) = built.records()[0].results[0].scan.findings
    assert (finding.nodes, set(rows["status"])) == (["nid00002"], {"ok"})
