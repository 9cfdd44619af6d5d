"""The link scan: its search on generated rates, and the whole of it in the simulator."""

import itertools
import random
from collections import Counter

import pandas as pd
import pytest

from browser import assert_usable
from hopmark import InputError
from hopmark.health.scan.routes import RouteComponent, Routes
from hopmark.health.scan.scanner import Scanner
from hopmark.health.scan.schedule import Schedule, all_pairs
from hopmark.store.scans import Transfer
from hopmark.topology import switched
from hopmark.topology.torus import Torus

TREE = switched.fat_tree(2, 4, 4, 2, 8, [])
SHAPES = [TREE, switched.dragonfly(4, 4, 4, []), Torus({"x": 4, "y": 4, "z": 4}, 1, True)]
MACHINE = """
    title: Sixteen nodes with two NICs each
    topology: {{kind: fat-tree, leaves: 4, spines: 4, nodes_per_leaf: 4}}
    node: {{cores: 2, nics: 2, injection_rate: 24 GB/s, memory_rate: 9 GB/s, memory_latency: 1 us}}
    mpi: {{latency: 1.1 us, overhead: 0.1 us, eager_limit: 16 KiB}}
    network: {{hop_latency: 0.2 us, links: {{spine: {{rate: {rate}}}}}}}
    noise: {{pair: 2%}}
    {more}
"""


def scan_of(nodes, routes, measure, most_for_all_pairs=0, most_rounds=1000, **settings):
    scanner = Scanner(list(nodes), routes, most_for_all_pairs, **settings)
    return scanner.run(scanner.schedule.rounds(most_rounds), measure)[0]


def scanned(topology, slow, known=True, lossy=(), seed=1, **settings):
    """Pairs share a link fairly. A slow part halves the rate of any pair that crosses it, and a
    lossy one makes it retransmit."""
    true, noise = Routes(topology, 0, known=True), random.Random(seed)

    def one_round(pairs):
        load = Counter(
            part for pair in pairs for part in true.of(pair).parts if part.kind == "link"
        )
        for pair in pairs:
            parts = true.of(pair).parts
            rate = noise.gauss(1, 0.03) / max(max(load[p], 1) * (1 + (p in slow)) for p in parts)
            yield Transfer(pair, rate, 0 if parts.isdisjoint(lossy) else 0.02)

    def measure(rounds):
        return [list(one_round(pairs)) for pairs in rounds]

    return scan_of(topology.routers_of, Routes(topology, 0, known), measure, **settings)


def slurm_tree(leaves, per_leaf):
    nodes = {f"leaf{n}": [f"n{n}{i}" for i in range(per_leaf)] for n in range(leaves)}
    return switched.Switched("tree", nodes, [("spine", leaf, "link") for leaf in nodes])


def named(finding):
    return [
        RouteComponent(*part, way)
        for part, way in zip(finding.parts, finding.directions, strict=True)
    ]


@pytest.mark.parametrize("count", [2, 7, 8])
def test_all_pairs_take_about_as_many_rounds_as_there_are_nodes(count):
    nodes = [f"n{n}" for n in range(count)]
    rounds = all_pairs(nodes)
    assert sorted(pair for pairs in rounds for pair in pairs) == list(
        itertools.permutations(nodes, 2)
    )
    assert len(rounds) <= 2 * count
    assert all(len({node for pair in pairs for node in pair}) == 2 * len(pairs) for pairs in rounds)


@pytest.mark.parametrize("topology", SHAPES)
def test_a_healthy_fabric_is_covered_in_few_rounds_and_nothing_is_named(topology):
    scan = scanned(topology, set())
    assert (scan.findings, scan.links_covered) == ([], scan.links)
    assert min(node.judged for node in scan.nodes) >= 2
    assert len(Schedule(list(topology.routers_of), Routes(topology, 0, True), 0).rounds(0)) < 80


@pytest.mark.parametrize("topology", SHAPES)
@pytest.mark.parametrize("kind", ["NIC", "link", "switch"])
def test_one_slow_part_is_named_and_nothing_else(topology, kind):
    parts = Schedule(list(topology.routers_of), Routes(topology, 0, True), 0).crossing
    count = 1 if kind == "NIC" else 3  # A scan of all pairs takes long, and NICs are all alike.
    for slow in random.Random(2).sample(sorted(p for p in parts if p.kind == kind), count):
        (finding,) = scanned(topology, {slow}, most_for_all_pairs=64 * (kind == "NIC")).findings
        # A switch with only two links cannot be told from them.
        assert (named(finding)[-1 if kind == "switch" else 0 :], finding.confirmed) == (
            [slow],
            True,
        )
        assert finding.share == pytest.approx(0.5, abs=0.06)


def test_every_link_of_a_tree_is_told_from_the_switches_at_its_ends():
    tree = switched.fat_tree(3, 2, 2, 2, 4, [])
    parts = Schedule(list(tree.routers_of), Routes(tree, 0, True), 0).crossing
    links = [part for part in parts if part.kind == "link"]
    assert len(links) == 24 * 3  # whole, and each way
    for link in links:
        assert [named(finding) for finding in scanned(tree, {link}).findings] == [[link]]


def test_several_faults_are_told_apart():
    slow = {
        RouteComponent("NIC", "nid00003"),
        RouteComponent("NIC", "nid00040"),
        RouteComponent("link", "leaf0.2 to spine0.1"),
    }
    assert {tuple(named(f)) for f in scanned(TREE, slow).findings} == {(part,) for part in slow}


def test_one_slow_node_of_four_is_named_with_no_topology():
    nodes = [f"nid0000{n}" for n in range(4)]
    routes = Routes(None, 0, known=False)
    noise = random.Random(1)

    def measure(rounds):
        return [
            [Transfer(p, noise.gauss(1, 0.01) / (1 + (nodes[2] in p))) for p in r] for r in rounds
        ]

    scan = scan_of(nodes, routes, measure, most_for_all_pairs=8)
    assert [finding.nodes for finding in scan.findings] == [[nodes[2]]]


def test_where_routes_are_unknown_it_says_that_it_cannot_tell_which_link():
    findings = scanned(TREE, {RouteComponent("link", "leaf0.2 to spine0.1")}, known=False).findings
    assert findings[0].parts == [("links of", "leaf0.2")]
    assert "cannot tell which link" in findings[0].in_words()
    assert not [node for finding in findings for node in finding.nodes]


def test_links_that_only_ever_carry_the_same_pairs_are_named_together():
    leaves = {f"leaf{n}": [f"n{n}{i}" for i in range(4)] for n in range(5)}
    links = [(f"up{n}", f"leaf{n}", "link") for n in range(5)] + [
        ("top", f"up{n}", "link") for n in range(5)
    ]
    (finding,) = scanned(
        switched.Switched("tree", leaves, links), {RouteComponent("link", "leaf4 to up4")}
    ).findings
    assert [name for _, name in finding.parts] == ["leaf4 to up4", "up4 to top", "up4"]
    assert "cannot tell these apart" in finding.in_words()


@pytest.mark.parametrize(("leaves", "per_leaf"), [(2, 4), (3, 3), (4, 2)])
def test_every_pair_of_a_small_tree_is_judged_each_way(leaves, per_leaf):
    scan = scanned(slurm_tree(leaves, per_leaf), set(), known=False, most_for_all_pairs=256)
    assert scan.findings == []
    assert {node.judged for node in scan.nodes} == {2 * (leaves * per_leaf - 1)}


def test_pairs_share_links_only_if_the_time_is_too_short_to_keep_them_apart():
    scan = scanned(slurm_tree(2, 4), set(), known=False, most_for_all_pairs=256, most_rounds=20)
    assert (len(scan.pairs), scan.findings) == (56, [])
    assert any(crowded for *_, crowded in scan.pairs)


@pytest.mark.parametrize("way", ["", "towards spine", "towards leaf1"])
@pytest.mark.parametrize(("leaves", "per_leaf"), [(2, 4), (3, 3), (4, 2)])
def test_a_slow_uplink_is_named_even_if_all_pairs_between_leaves_cross_it(leaves, per_leaf, way):
    uplink = RouteComponent("link", "leaf1 to spine", way)
    scan = scanned(slurm_tree(leaves, per_leaf), {uplink}, known=False, most_for_all_pairs=256)
    (finding,) = scan.findings
    assert (uplink in named(finding), finding.nodes) == (True, [])
    assert ("cannot tell these apart" in finding.note) == (leaves == 2)
    assert finding.share == pytest.approx(0.5, abs=0.05)


def test_a_study_can_say_that_routes_between_leaves_are_meant_to_be_slower():
    slow = {RouteComponent("link", "leaf1 to spine")}
    assert scanned(slurm_tree(2, 4), slow, known=False, least_route_percent=0).findings == []


def test_a_nic_that_is_slow_one_way_is_named_with_the_direction_and_its_true_share():
    scan = scanned(slurm_tree(2, 4), {RouteComponent("NIC", "n12", "when receiving")}, known=False)
    (finding,) = scan.findings
    assert finding.in_words().startswith("the NIC of n12 when receiving: slow (")
    assert finding.share == pytest.approx(0.5, abs=0.05)
    rates = {node.name: node.best_bytes_per_s for node in scan.nodes}
    assert rates["n12"] < 0.6 < rates["n11"]


@pytest.mark.parametrize(
    "part", [RouteComponent("NIC", "n10"), RouteComponent("link", "leaf2 to spine")]
)
def test_a_part_that_loses_packets_is_named_once_whether_or_not_it_keeps_its_rate(part):
    for slow, cause in ((set(), "loses packets"), ({part}, "slow and loses packets")):
        (finding,) = scanned(slurm_tree(4, 2), slow, known=False, lossy={part}).findings
        assert (named(finding), finding.cause) == ([part], cause)
        assert "2.0% of TCP segments" in finding.in_words()


def test_a_suspect_is_retested_with_a_healthy_partner_and_not_only_with_other_suspects():
    nodes, slow, alone = [f"n{n}" for n in range(10)], {"n0", "n1", "n2", "n3"}, []

    def measure(rounds):
        alone.extend(pairs[0] for pairs in rounds if len(pairs) == 1)
        return [[Transfer(p, 1 if slow.isdisjoint(p) else 0.5) for p in pairs] for pairs in rounds]

    findings = scan_of(nodes, Routes(None, 0, known=False), measure, 256).findings
    assert [(f.nodes, f.confirmed) for f in findings] == [([node], True) for node in sorted(slow)]
    for node in slow:
        assert any(slow.intersection(pair) == {node} for pair in alone)


@pytest.mark.parametrize(("times", "spines"), [(1, 1), (3, 1), (3, 2)])
def test_a_single_pair_that_was_slow_only_for_a_while_is_no_finding(times, spines):
    tree, hiccups = switched.fat_tree(1, 2, spines, 1, 4, []), [("nid00000", "nid00004")] * times

    def measure(rounds):
        found = [[Transfer(p, 0.3 if p in hiccups else 1) for p in pairs] for pairs in rounds]
        del hiccups[:1]
        return found

    assert scan_of(tree.routers_of, Routes(tree, 0, False), measure, 256).findings == []


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    "slow", [[("n00", "n12")], [("n00", "n01")], [("n00", "n12"), ("n10", "n12")]]
)
def test_pairs_that_are_always_slow_are_routes_and_blame_neither_of_their_nodes(slow, known):
    def measure(rounds):
        return [[Transfer(p, 0.5 if p in slow else 1) for p in pairs] for pairs in rounds]

    tree = slurm_tree(2, 4)
    findings = scan_of(tree.routers_of, Routes(tree, 0, known), measure, 256).findings
    assert [(f.parts, f.nodes) for f in findings] == [
        ([("route", " to ".join(p))], []) for p in slow
    ]


@pytest.mark.parametrize(
    "part", [RouteComponent("NIC", "n20"), RouteComponent("link", "leaf3 to spine")]
)
def test_the_few_nodes_to_retest_show_the_same_fault_again(part):
    tree, true = slurm_tree(4, 2), Routes(slurm_tree(4, 2), 0, True)
    (finding,) = scanned(tree, {part}, known=False, most_for_all_pairs=256).findings
    assert len(finding.retest) <= 4

    def measure(rounds):
        return [[Transfer(p, 1 / (1 + (part in true.of(p).parts))) for p in r] for r in rounds]

    again = scan_of(finding.retest, Routes(tree, 0, False), measure, 256)
    assert list(map(named, again.findings)) == [[part]]


def test_a_scan_that_is_cut_short_counts_what_it_left_out_and_confirms_nothing():
    routes, budget = Routes(TREE, 0, True), iter(range(8))

    def measure(rounds):
        in_time = (pairs for pairs, _ in zip(rounds, budget, strict=False))
        return [[Transfer(p, 1 / (1 + ("nid00003" in p))) for p in pairs] for pairs in in_time]

    scan = scan_of(TREE.routers_of, routes, measure)
    assert scan.pairs_left_out > 0
    assert [(finding.nodes, finding.confirmed) for finding in scan.findings] == [
        (["nid00003"], False)
    ]


def test_a_simulated_scan_names_the_faults_and_fails_the_run(built, browser):
    faults = (
        "faults: [{node: nid00005, nic: 1, share: 50%}, {link: [leaf0.3, spine0.2], share: 50%}]"
    )
    built.write("simulators/machines/m.yaml", MACHINE.format(rate="24 GB/s", more=faults))
    said = built.hopmark("run", "--target", "m", "--study", "linkscan", status=1).stderr
    assert "NIC 1 of nid00005: slow" in said
    assert said.count("link leaf0.3 to spine0.2: slow") == 1
    report = built.results.reports / "linkscan"
    nodes = pd.read_csv(report / "nodes.csv").set_index("node")
    assert nodes["verdict"].value_counts().to_dict() == {"pass": 15, "fail": 1}
    assert (report / "exclude.txt").read_text() == "nid00005\n"
    assert (report / "figures/heat-map-2.png").exists()
    assert_usable(browser, report / "index.html")

    again = built.measure("m", "linkscan", nodes=f"@{report / 'retest.txt'}", label="again")
    assert len(again["hosts"].iloc[0].split()) < 16
    blamed = [
        f.nodes
        for r in built.records()
        if r.label == "again"
        for x in r.results
        for f in x.scan.findings
    ]
    assert ["nid00005"] in blamed


def test_the_first_node_is_not_slowed_by_collecting_the_others_results(built):
    machine = MACHINE.format(rate="24 GB/s", more="").replace("noise: {pair: 2%}", "")
    built.write("simulators/machines/m.yaml", machine.replace("leaves: 4", "leaves: 64"))
    built.study("""
        sweeps:
          - {benchmark: linkscan, size: 16 KiB, all_pairs_up_to: 0, pairs: {scan: all, nic: 0}}
    """)
    built.measure("m")
    ((result,),) = (record.results for record in built.records())
    far = [rate for a, b, rate, *_ in result.scan.pairs if a // 4 != b // 4]
    assert min(far) == pytest.approx(max(far), rel=0.01)


def test_with_every_link_slow_nothing_stands_out_and_a_limit_fails_the_gate(
    built, tmp_path, monkeypatch
):
    limits = "limits: [{benchmark: linkscan, metric: route_bandwidth, at_least: 20 GB/s}]"
    built.write("simulators/machines/m.yaml", MACHINE.format(rate="12 GB/s", more=limits))
    built.hopmark("init", ".")
    monkeypatch.setenv("HOME", str(tmp_path))  # ReFrame writes there
    said = built.command(
        "reframe", "-c", "reframe/", "-r", "-S", "target=m", "-S", "study=linkscan", status=1
    ).stdout
    assert "limit not met: linkscan route_bandwidth: at least 20 GB/s" in said
    assert "performance error" in said
    page = (built.results.reports / "linkscan/index.html").read_text()
    assert ("no fault found" in page.lower(), "limit not met" in page) == (False, True)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("faults: [{node: nid0005, share: 50%}]", "Did you mean 'nid00"),
        ("faults: [{node: nid00005, nic: 2, share: 50%}]", "numbered up to 1"),
        ("faults: [{link: [leaf0.0, leaf0.1], share: 50%}]", "no link joins"),
        ("limits: [{benchmark: linkscan, metric: bandwidth, at_least: 23}]", "no time or rate"),
        ("limits: [{benchmark: linkscan, metric: bandwidth, at_most: 2 us}]", "is in B/s"),
        ("limits: [{benchmark: latency, metric: tme, at_most: 2 us}]", "Did you mean 'time'"),
        (
            "limits: [{benchmark: latency, metric: time, where: {hop: 2}, at_most: 2 us}]",
            "Did you mean 'hops'",
        ),
    ],
)
def test_a_slip_in_a_fault_or_a_limit_names_its_line_and_cause(folder, more, cause):
    folder.write("simulators/machines/m.yaml", MACHINE.format(rate="24 GB/s", more=more))
    with pytest.raises(InputError, match=f"m.yaml:7: .*{cause}"):
        folder.plan("m", "linkscan")
