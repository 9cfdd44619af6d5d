"""The state of a fabric over time. The nights are simulated; see bench/nights.py."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from bench.nights import Nights, write_cluster
from folder import in_process
from hopmark.core.errors import InputError, UndecidedError
from hopmark.core.workspace import BUNDLED
from hopmark.health.state import cache, drain
from hopmark.health.state.cache import load_state
from hopmark.health.state.fabric import FabricState, HostState
from hopmark.health.state.rotation import choose_idle
from hopmark.health.state.status import status_of
from hopmark.health.verdict.stored import verdict_of
from hopmark.store.verdicts import Component, Coverage, Finding, Moment, NodeResult, Verdict
from hopmark.workflow.monitoring import act_on_state
from outputs import gauges

NODES = [f"nid{n:05d}" for n in range(12)]
BROKEN, FLAKY, UPLINK = NODES[2], NODES[9], "leaf0.1 to spine0.0"


@pytest.fixture
def nights(folder):
    return Nights(folder.root, write_cluster(folder.root, leaves=3), 30)


@pytest.fixture
def site(folder):
    """A site's file of the same name as the simulated machine, with a hook that keeps its input."""
    return folder.write("elsewhere/cluster.yaml", "monitoring: {hook: [sh, -c, cat >> told]}")


def told(folder):
    path = folder.root / "told"
    events = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    path.unlink(missing_ok=True)
    return events


def status(*options, status):
    return json.loads(in_process("status", "--json", *options, status=status).stdout)


def test_in_a_month_each_finding_opens_and_closes_on_its_night_and_is_told_once(
    folder, nights, site
):
    slow = {BROKEN: range(4, 12), FLAKY: (14, 19, 20, 26), UPLINK: (22, 23)}
    busy = {6: NODES[:4], 12: NODES[1:3], 13: NODES[2:7], 24: NODES[4:8], 29: NODES[8:]}
    events, blamed = [], set()
    for night in range(1, 31):
        if night in (8, 15):
            nights.store_plans(night)  # killed
        else:
            faults = {name: 0.5 for name, when in slow.items() if night in when}
            nights.store(night, faults, [n for n in NODES if n not in busy.get(night, ())])
        act_on_state(nights.workspace, folder.results, "cluster", site)
        events += [(night, e["event"], e["finding"]["components"][0]["name"]) for e in told(folder)]
        now = status_of(load_state(folder.results, "cluster"), folder.results)
        blamed |= {change.node for change in drain.changes(now, folder.results, {})}
        excluded = (folder.results.reports / "_status/cluster/exclude.txt").read_text()
        assert (BROKEN in excluded) == (4 <= night < 14), night
        if night == 15:
            assert [run.label for run in folder.results.latest_runs()] == ["night-14"]
            found = gauges()
            assert found["hopmark_measured_timestamp_seconds"] == nights.at(14).timestamp()
            assert found["hopmark_last_run_timestamp_seconds"] == nights.at(14).timestamp()
    assert events == [
        (4, "new", BROKEN),
        *[(14, "resolved", BROKEN), (14, "new", FLAKY), (16, "resolved", FLAKY)],
        *[(19, "new", FLAKY), (21, "resolved", FLAKY)],
        *[(22, "new", UPLINK), (25, "resolved", UPLINK)],
        *[(26, "new", FLAKY), (27, "resolved", FLAKY)],
    ]
    assert blamed == {BROKEN, FLAKY}
    assert f"node {FLAKY} (3 times)" in in_process("status").stdout

    # The cache is only a cache, and judging a killed run afterwards tells nobody anything.
    before = status(status=0)
    jsonschema.validate(before, json.loads((BUNDLED / "schemas/status.schema.json").read_text()))
    verdict_of(nights.workspace, folder.results, "cluster", "night-8")
    shutil.rmtree(folder.results.cache)
    act_on_state(nights.workspace, folder.results, "cluster", site)
    assert (status(status=0), told(folder)) == (before, [])


def test_an_acknowledgement_closes_a_finding_until_it_expires(folder, nights, site):
    with pytest.raises(UndecidedError, match="has a verdict"):
        in_process("status")
    nights.store(1, {BROKEN: 0.5})
    act_on_state(nights.workspace, folder.results, "cluster", site)
    (finding,), (event,) = status(status=1)["findings"], told(folder)
    jsonschema.validate(event, json.loads((BUNDLED / "schemas/hook.schema.json").read_text()))
    assert event == {"event": "new", **finding}
    for name, until, words in (("nid0002", "1d", "Did you mean"), (BROKEN, "2020-01-01", "future")):
        with pytest.raises(InputError, match=words):
            in_process("acknowledge", name, "--reason=r", "--until", until)

    in_process("acknowledge", finding["id"], "--reason=ticket 7", "--until=2d", "--target", site)
    (event,) = told(folder)
    assert (event["event"], event["acknowledgement"]["reason"]) == ("resolved", "ticket 7")
    nights.store(2, {BROKEN: 0.5})
    assert status(status=0)["targets"][0]["exclude"] == []
    state, later = load_state(folder.results, "cluster"), datetime.now(UTC) + timedelta(days=3)
    assert [f.id for f in status_of(state, folder.results, later).findings] == [finding["id"]]

    # Only a repair resumes the node, and the next sighting of the fault disproves the repair.
    def commands(out):
        now = status_of(load_state(folder.results, "cluster"), folder.results)
        return list(map(str, drain.changes(now, folder.results, out)))

    ours = {BROKEN: "hopmark cluster 1234: slow", NODES[0]: "bad disk"}
    assert commands(ours) == []
    in_process("acknowledge", BROKEN, "--reason=new cable", "--until=9d", "--repaired")
    assert commands(ours) == [f"scontrol update NodeName={BROKEN} State=RESUME"]
    assert commands({BROKEN: "bad disk"}) == []
    nights.store(33, {BROKEN: 0.5})
    (command,) = commands({})
    assert command.startswith(f"scontrol update NodeName={BROKEN} State=DRAIN 'Reason=hopmark ")


def test_a_hook_that_fails_is_called_again_and_its_arguments_stay_private(
    folder, nights, site, capsys
):
    nights.store(1, {BROKEN: 0.5})
    working = site.read_text()
    for hook, words in (
        ("[sh, -c, exit 3, s3cret]", "status 3"),
        ("nosuch s3cret", "not be started"),
    ):
        site.write_text(f"monitoring: {{hook: {hook}}}")
        act_on_state(nights.workspace, folder.results, "cluster", site)
        assert words in (said := capsys.readouterr().err) and "s3cret" not in said
    site.write_text(working)
    act_on_state(nights.workspace, folder.results, "cluster", site)
    assert [event["event"] for event in told(folder)] == ["new"]
    folder.write("config/sites/real.yaml", "monitoring: {hook: notify s3cret}")
    assert "s3cret" not in folder.plan("real", "pingpong").dump()


def test_the_status_reads_only_the_newest_verdicts(folder, nights, monkeypatch):
    for night in (1, 2, 3):
        nights.store(night)
    load_state(folder.results, "cluster")
    nights.store(5)
    read, original = [], cache.stored_verdict
    monkeypatch.setattr(cache, "stored_verdict", lambda *a: read.append(a[2]) or original(*a))
    load_state(folder.results, "cluster")
    assert read == ["night-3", "night-5"]
    nights.store(0, {BROKEN: 0.5})  # out of order
    (episode,) = load_state(folder.results, "cluster").episodes
    assert (episode.first_seen.label, episode.resolved.label) == ("night-0", "night-1")


def verdict(day, *findings, nodes=(), **coverage):
    return Verdict(
        **{"state": "", "target": "t", "label": f"day-{day}", "simulated": False},
        began=datetime(2026, 3, day, tzinfo=UTC),
        findings=findings,
        nodes=nodes,
        coverage=[Coverage(study="s", checked="", **coverage)],
    )


def open_after(*verdicts):
    state = FabricState(target="t")
    for each in verdicts:
        state.apply(each)
    return [episode.finding.text for episode in state.episodes if not episode.resolved]


def test_each_nic_has_its_own_finding_which_only_a_scan_of_that_nic_closes():
    def slow(nic):
        named = {"components": [Component(kind="NIC", name="n1")], "hosts": ["n1"], "nic": nic}
        scan = {"parts": [("NIC", "n1")], "cause": "slow"}
        return Finding(check="scan", study="s", text=f"NIC {nic}", scan=scan, **named)

    def n1(result, *judged):
        return [NodeResult(study="s", node="n1", verdict=result, nics_judged=judged)]

    both = verdict(1, slow(0), slow(1), nodes=n1("fail", 0, 1))
    assert open_after(both, verdict(2, slow(1), nodes=n1("fail", 0, 1))) == ["NIC 1"]
    assert open_after(both, verdict(2, nodes=n1("partly covered", 1))) == ["NIC 0"]
    assert open_after(both, verdict(2, nodes=n1("not covered"))) == ["NIC 0", "NIC 1"]


@pytest.mark.parametrize("kind", ["link", "switch", "links of"])
def test_a_finding_between_hosts_closes_only_when_its_component_is_crossed_again(kind):
    named = {"components": [Component(kind=kind, name="a")], "hosts": ["n1", "n2"]}
    scan = {"parts": [(kind, "a")], "cause": "slow"}
    nodes = [NodeResult(study="s", node=name, verdict="pass") for name in named["hosts"]]
    found = verdict(1, Finding(check="scan", study="s", text="slow", scan=scan, **named))
    assert open_after(found, verdict(2, nodes=nodes, passed={kind: ["b"]})) == ["slow"]
    assert open_after(found, verdict(2, nodes=nodes, passed={kind: ["a"]})) == []


def test_a_slow_route_stays_open_until_its_two_ends_are_paired_again(folder, nights):
    def open_findings():
        episodes = load_state(folder.results, "cluster").episodes
        return [episode.finding for episode in episodes if not episode.resolved]

    route = f"{NODES[1]} to {NODES[6]}"
    (finding,) = nights.store(1, {route: 0.5}, NODES[:8]).findings
    assert finding.components == [Component(kind="route", name=route)]
    # Twelve nodes are too many for all pairs, and the sample lacks this one.
    sampled = nights.store(2, {route: 0.5})
    assert (sampled.findings, sampled.still_open, open_findings()) == ([], [finding], [finding])
    # Its two ends alone have no other pairs to be judged by.
    assert finding in nights.store(3, {route: 0.5}, [NODES[1], NODES[6]]).still_open
    assert finding in open_findings()
    assert nights.store(4, {route: 0.5}, finding.hosts).findings[0].identity == finding.identity
    assert (nights.store(5, nodes=finding.hosts).still_open, open_findings()) == ([], [])


def test_a_regression_stays_open_through_runs_that_cannot_clear_it():
    curve = [Component(kind="curve", name="latency")]
    found = verdict(
        1, Finding(check="curve", study="s", text="slow", components=curve, reference="past")
    )
    launch = {
        "check": "measurement",
        "study": "s",
        "components": [{"kind": "benchmark", "name": "b"}],
    }
    past = {"references": ["the baseline"]}
    assert open_after(found, verdict(2, **past)) == []
    assert open_after(found, verdict(2, slower=True, **past)) == ["slow"]
    assert open_after(found, verdict(2, Finding(text="missing", **launch), **past)) == ["slow"]
    failed = verdict(2, Finding(text="failed", log="a.log", **launch), **past)
    assert open_after(found, failed) == ["slow", "failed"]


@pytest.mark.parametrize("most", [3, 8, 20])
def test_idle_scans_reach_every_node_soon_and_leave_none_alone_on_its_switch(most):
    nodes, state = [f"n{n}" for n in range(60)], FabricState(target="t")

    def switch(node):
        return int(node[1:]) // 6

    for run in range(1, 1 + {3: 40, 8: 12, 20: 4}[most]):
        chosen = choose_idle(nodes, most, state, switch)
        assert len(chosen) == most
        switches = list(map(switch, chosen))
        assert sum(switches.count(each) == 1 for each in switches) <= 1
        state.hosts |= dict.fromkeys(chosen, HostState("pass", checked=run))
        state.latest = Moment(label=str(run), at=datetime(2026, 3, 1, tzinfo=UTC))
    assert set(state.hosts) == set(nodes)


def test_nodes_are_compared_with_their_own_last_scan_however_many_came_between(nights):
    nights.store(1, nodes=NODES[:4])
    for night in range(2, 8):
        nights.store(night, nodes=NODES[4:8])
    (finding,) = nights.store(8, dict.fromkeys(NODES, 0.7), NODES[:4]).findings
    assert "4 nodes alike: much slower than in the last good scan (7" in finding.text


def test_the_state_follows_a_scan_and_not_the_first_study_of_its_label(folder, nights):
    Nights(folder.root, "cluster", 40, "pingpong").store(2)  # ten days before that label's scan
    nights.store(1)
    nights.store(2, {BROKEN: 0.5})
    (episode,) = load_state(folder.results, "cluster").episodes
    assert (episode.first_seen.at, episode.resolved) == (nights.at(2), None)
