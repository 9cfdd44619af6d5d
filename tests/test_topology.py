import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from folder import SAMPLES, needs_samples
from hopmark import InputError
from hopmark.topology import formats, hostlist, switched
from hopmark.topology.allocation import Allocation
from hopmark.topology.formats.lines import Hints
from hopmark.topology.graph import UnavailableError
from hopmark.topology.torus import Torus

grids = st.builds(
    Torus,
    st.lists(st.integers(1, 5), min_size=1, max_size=3).map(
        lambda e: dict(zip("xyz", e, strict=False))
    ),
    st.integers(1, 2),
    st.booleans(),
)


def distances(topology):
    joined = np.zeros((topology.router_count,) * 2)
    for channel in topology.channels():
        joined[channel.source, channel.destination] = 1
    return csgraph.shortest_path(joined)


@given(grids)
def test_hops_are_the_shortest_paths_over_the_channels(torus):
    routers = range(torus.router_count)
    counted = [[torus.router_hops(a, b) for b in routers] for a in routers]
    assert (distances(torus) == counted).all()


@given(grids, st.integers(0, 6), st.integers(0, 124))
def test_the_routers_at_a_distance_are_all_that_are_so_far(torus, hops, router):
    router %= torus.router_count
    expected = set(np.flatnonzero(distances(torus)[router] == hops))
    try:
        assert set(torus.routers_at(router, hops, None)) == expected
    except UnavailableError:
        assert not expected


def test_a_step_along_a_dimension_changes_only_that_coordinate():
    torus = Torus({"x": 23, "y": 24, "z": 24}, 2, wrap=True)
    assert {torus.coordinates(r) for r in torus.routers_at(0, 5, "y")} == {(0, 5, 0), (0, 19, 0)}
    with pytest.raises(UnavailableError, match="longer than 11 hops"):
        next(torus.routers_at(0, 12, "x"))


def test_a_fat_tree_has_0_2_or_4_hops_and_a_dragonfly_at_most_3():
    tree = switched.fat_tree(2, 2, 2, 2, 2, ())
    assert [tree.hops("nid00000", f"nid0000{n}") for n in (1, 2, 4)] == [0, 2, 4]
    assert switched.dragonfly(9, 8, 1, ()).distance_classes() == [0, 1, 2, 3]
    assert switched.crossbar(8, ()).distance_classes() == [0]
    assert Torus.hypercube(4, 1, ()).hops("nid00000", "nid00011") == 3


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("n[08-10],login", ["n08", "n09", "n10", "login"]),
        ("r[1,3]-u[1-2]", ["r1-u1", "r1-u2", "r3-u1", "r3-u2"]),
    ],
)
def test_host_lists_keep_their_padding(text, names):
    assert hostlist.expand(text) == names


TREE = """\
# two roots, and n03 on two switches
switchname=a\tNODES=n[01-03]   LinkSpeed=100
SwitchName = b Nodes=n[03-05],\\
  gpu1
SwitchName=lone Nodes=x1
SwitchName=top1 Level=1 Nodes=n[01-05],gpu1 Switches=a,b
SwitchName=top2 Switches=a,b
"""
BLOCKS = "BlockName=b1 Nodes=a,b\nBlockName=b2 Nodes=c\nBlockSizes=2"
TABLE = "4 3\nn1 0 0 0 0\nn2 0 0 0 1\nn3 4 1 0 0\nn4 2 0 0 0"
XNAMES = "name,xname\na,x1000c0s0b0n0\nb,x1000c0s7b1n1\nc,x1000c1s0b0n0\nd,x1001c0s0b0n0"


def parsed(text, **hints):
    return formats.parse(text, Path("t.txt"), Hints(**hints))


@pytest.mark.parametrize(
    ("text", "hints", "hops"),
    [
        (TREE, {}, {"n01 n02": 0, "n01 n03": 0, "n03 gpu1": 0, "n01 n04": 2, "n01 x1": None}),
        (TREE.replace("\n", "\r\n"), {}, {"n01 gpu1": 2}),
        (BLOCKS, {}, {"a b": 0, "a c": 2}),
        (TABLE, {}, {"n1 n2": 0, "n1 n3": 2, "n1 n4": 2}),
        (TABLE, {"extents": (16, 2, 1)}, {"n1 n3": 5}),
        (XNAMES, {}, {"a b": 0, "a c": 1, "a d": 3}),
        (XNAMES, {"group": "chassis"}, {"a c": 3}),
        ("x9c0s0b0n0\nx9c1s0b0n0", {}, {"x9c0s0b0n0 x9c1s0b0n0": 1}),
    ],
)
def test_site_files_give_their_hop_counts(text, hints, hops):
    assert {pair: parsed(text, **hints).hops(*pair.split()) for pair in hops} == hops


def test_a_node_on_two_switches_is_not_taken_for_a_far_one():
    assert Allocation(["n01", "n03", "n05"], 1, parsed(TREE)).nodes_apart(2, None) == ["n01", "n05"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TREE.replace("top2 Switches=a,b", "top2 Switches=a,c"), ":7: unknown switch 'c'"),
        (TREE.replace("lone", "a"), ":5: a is defined twice"),
        (TREE.replace("NODES", "Ndoes"), ":2: unknown key 'Ndoes'"),
        (TREE.replace("x1", "$(reboot)"), ":5: '$(reboot)' is no name"),
        (TREE.replace("x1", "../x;y"), ":5: '../x;y' is no name"),
        (TREE.replace("x1", "x[1-99999999999]"), "more than the limit"),
        (TREE.replace("x1", "x[1-2"), ":5: the brackets"),
        (TREE.replace("x1", "x[5-2]"), ":5: 'x[5-2]' has a bad range"),
        (TABLE + "\nn5 1 1", ":6: expected a node and 4 whole numbers"),
        (TABLE + "\nn1 1 1 1 1", ":6: n1 needs one line"),
        (TABLE.replace("n1 0 0", "n1 n/a 0"), ":2: expected a node and 4 whole numbers"),
        ("hello", ":1: no topology was found"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_topology_is_refused_at_its_line(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parsed(text)


def test_the_command_describes_counts_and_admits_what_it_cannot_know(folder):
    file = folder.write("topology.conf", TREE)
    assert json.loads(folder.hopmark("topology", file, "--json").stdout)["nodes"][:2] == [
        "n01",
        "n02",
    ]
    assert folder.hopmark("topology", file, "--hops", "n01", "n05").stdout == "2\n"
    folder.hopmark("topology", file, "--hops", "n01", "x1", status=3)
    folder.hopmark("topology", file, "--hops", "n01", "n99", status=2)


@needs_samples
def test_real_sites_files_read_as_expected(folder):
    described = {
        f"topology/{path.name}": json.loads(folder.hopmark("topology", path, "--json").stdout)
        for path in (SAMPLES / "topology").iterdir()
    }
    rows = [line.split("\t") for line in (SAMPLES / "EXPECTED.tsv").read_text().splitlines()]
    rows = [row for row in rows if row[0] in described]
    assert rows
    for file, _, key, column, expected, _ in rows:
        found = described[file]
        counted = (
            found[key] if column.startswith("count") else found["switches"][key][column.split()[-1]]
        )
        assert len(counted) == int(expected), (file, key)
    hopper = described["topology/hopper-nodemap.txt"]
    assert (len(hopper["nodes"]), hopper["extents"]) == (6528, [17, 8, 24])
