"""What a scan covered: the result for each node, and the earlier findings that it left open."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from hopmark.config.limits import Limit
from hopmark.core.units import abridged, counted
from hopmark.health.scan.routes import LINK, LINKS_OF, ROUTE, SWITCH, route_between
from hopmark.health.verdict.hardware import Hardware
from hopmark.health.verdict.past import Past
from hopmark.health.verdict.retests import Retest, is_same_fault
from hopmark.health.verdict.scan_results import Scans
from hopmark.health.verdict.scans import ScanCheck
from hopmark.platform.schedulers import SCHEDULERS
from hopmark.store.scans import NOT_IN_THE_JOB, ScannedNode
from hopmark.store.verdicts import MACHINE, Coverage, Finding, NodeResult, NodeState
from hopmark.table.about import RunInfo
from hopmark.topology.hostgroups import by_host, fold_by_value

_MOST_NAMED = 5
_NO_REFERENCE = "it has too few peers, no earlier scan and no nic_rate to be judged by"
_BEYOND_MAX_NODES = "busy, or beyond max_nodes"


def node_results(
    run: RunInfo, check: ScanCheck, hardware: Hardware, unscanned: str
) -> list[NodeResult]:
    """Judge each node that was scanned or should have been. `unscanned` says why some were not."""
    seen: dict[str, list[tuple[object, ScannedNode]]] = defaultdict(list)
    absent: dict[str, str] = {}
    faults, suspicions = defaultdict(list), defaultdict(list)
    limits = [limit for limit in map(Limit.model_validate, run.limits) if limit.is_of_each_nic]
    judged = set(check.judged)
    for info in run.scans:
        absent |= by_host(info.scan.absent)
        applying = [limit for limit in limits if limit.applies_to(info.benchmark, info.axes)]
        for node in info.scan.nodes:
            seen[node.name].append((nic := info.axes.get("nic"), node))
            for limit in applying if node.best_bytes_per_s else ():
                judged.add((node.name, nic))
                if not limit.passes(node.best_bytes_per_s or 0):
                    faults[node.name].append(f"beyond the limit {limit}")
    for finding in check.findings:
        is_general = any(component.kind == MACHINE for component in finding.components)
        for name in finding.hosts if is_general else finding.exclude:
            faults[name].append(finding.text)
        for name in finding.suspects:
            suspicions[name].append(f"may be at fault: {finding.text}")

    # Of the NICs that a job has found, a node need not have all.
    scanned_nics = len({info.axes.get("nic") for info in run.scans if info.scan.nic is None})
    nics_judged: dict[str, dict[Any, None]] = defaultdict(dict)
    for info in (info for info in run.scans if "nic" in info.axes):
        devices, nic = by_host(info.scan.devices), info.axes["nic"]
        for name in (node.name for node in info.scan.nodes if (node.name, nic) in judged):
            nics_judged[name] |= dict.fromkeys([nic, devices.get(name, nic)])
    results = []
    for name in dict.fromkeys([*seen, *faults, *absent]):
        own = [node for _, node in seen.get(name, [])]
        covered = len({nic for nic, _ in seen.get(name, []) if (name, nic) in judged})
        nics = max(scanned_nics, hardware.active_nics(name))
        state: NodeState = "not covered"
        if faults.get(name):
            state, reasons = "fail", faults[name]
        elif not own:
            left_out = absent[name] == NOT_IN_THE_JOB
            reasons = [(unscanned or _BEYOND_MAX_NODES) if left_out else absent[name]]
        elif suspicions.get(name) or not covered:
            measured = any(node.pairs for node in own)
            reasons = suspicions.get(name) or [
                _NO_REFERENCE if measured else "no pair was measured"
            ]
        elif covered < nics:
            state, reasons = "partly covered", [f"{covered} of {nics} active NICs scanned"]
        else:
            state, reasons = "pass", []
        results.append(
            NodeResult(
                study=run.study,
                node=name,
                verdict=state,
                reason="; ".join(dict.fromkeys(reasons)),
                nics_covered=covered,
                nics=nics,
                switch=hardware.switch_of(name),
                nics_judged=list(nics_judged[name]),
                pairs_measured=sum(node.pairs for node in own),
                pairs_judged=sum(node.judged for node in own),
                slowest_nic_bytes_per_s=min(
                    filter(None, (node.best_bytes_per_s for node in own)), default=None
                ),
            )
        )
    return results


def of_scan(run: RunInfo, check: ScanCheck, nodes: list[NodeResult], past: Past) -> Coverage:
    states = Counter(node.verdict for node in nodes)
    noun = "named node" if run.only_nodes else "node"
    checked = f"{len(nodes) - states['not covered']:,} of {counted(len(nodes), noun)}"
    if links := max(info.scan.links for info in run.scans):
        checked += f" and {Scans(run.scans).links_covered():,} of {counted(links, 'link')}"
    leaves, gaps = Scans(run.scans).leaves(), []
    if loaded := sum(not gap for gap in leaves.values()):
        checked += f" one by one, and the uplinks of {loaded:,} of {len(leaves):,} leaves together,"
    for state in ("not covered", "partly covered"):
        reasons = {n.node: _in_short(n.reason) for n in nodes if n.verdict == state}
        gaps += [f"{state}: {hosts} ({why})" for why, hosts in fold_by_value(reasons).items()]
    return Coverage(
        study=run.study,
        checked=checked,
        references=check.references,
        gaps=[*gaps, *_other_gaps(run, leaves)],
        passed=_passed(run, check.findings, past),
        whole_machine=_lists_all_nodes(run),
        slower=bool(check.warnings),
    )


def _in_short(reason: str) -> str:
    start = reason.partition(": ")[0]
    return start + ")" * (start.count("(") - start.count(")"))


def _lists_all_nodes(run: RunInfo) -> bool:
    kinds = (kind for key, kind in SCHEDULERS.items() if run.target.definition.get(key) is not None)
    is_asked = run.target.simulated or any(kind.lists_nodes for kind in kinds)
    of_all = any(str(info.axes["placement"]).startswith("all nodes") for info in run.scans)
    return is_asked and of_all and not run.only_nodes


def _other_gaps(run: RunInfo, leaves: dict[str, str]) -> Iterator[str]:
    for gap in filter(None, dict.fromkeys(leaves.values())):
        names = abridged((name for name in leaves if leaves[name] == gap), _MOST_NAMED)
        yield f"not judged under load: the uplinks of {names} ({gap})"
    shares = [share for info in run.scans for share in info.scan.retransmitted]
    if shares and not run.target.simulated and all(share is None for share in shares):
        yield "not judged: packet loss (no counter of retransmissions saw the traffic)"
    stuck = (
        f"{device} {port} ({', '.join(names)})"
        for info in run.scans
        for device, ports in info.scan.stuck_counters.items()
        for port, names in ports.items()
    )
    if ports := abridged(stuck, _MOST_NAMED):
        yield f"error counters are stuck at their maximum, and need a reset: {ports}"


def _passed(run: RunInfo, findings: list[Finding], past: Past) -> dict[str, list[str]]:
    measured: dict[str, set[str]] = {LINK: set(), SWITCH: set()}
    # A finding names only the first of its routes, so no route passes beside such a finding.
    if not _routes_in(findings):
        measured[ROUTE] = _retested_routes(run, past)
    measured[LINKS_OF] = {name for name, gap in Scans(run.scans).leaves().items() if not gap}
    for info in run.scans:
        measured[LINK].update(info.scan.links_crossed)
        measured[SWITCH].update(info.scan.switches_crossed)
    for component in (c for finding in findings for c in finding.components):
        measured.get(component.kind, set()).discard(component.name)
    return {kind: sorted(names) for kind, names in measured.items() if names}


def _routes_in(findings: list[Finding]) -> set[str]:
    return {c.name for finding in findings for c in finding.components if c.kind == ROUTE}


def _retested_routes(run: RunInfo, past: Past) -> set[str]:
    """Return the routes of earlier findings that this scan measured and could judge."""
    named: set[str] = set()
    for earlier in past.earlier(run.study):
        named |= _routes_in([*earlier.verdict.findings, *earlier.verdict.still_open])
        if earlier.is_stored:
            break
    if not named:
        return named
    return named.intersection(
        route_between((info.scan.nodes[a].name, info.scan.nodes[b].name)).name
        for info in run.scans
        for a, b, *_, crowded in info.scan.pairs
        if not crowded and info.scan.nodes[a].judged and info.scan.nodes[b].judged
    )


def undecided(run: RunInfo, check: ScanCheck, nodes: list[NodeResult]) -> list[Finding]:
    """Return an undecided finding if the scan could judge no node, so that the run cannot pass."""
    if check.findings or any(node.verdict != "not covered" for node in nodes):
        return []
    return [
        Finding(
            check="coverage",
            study=run.study,
            text="undecided: the scan had nothing to judge its nodes by",
            action="Scan three nodes or more, or set nic_rate in the site's file.",
            decided=False,
        )
    ]


def still_open(
    run: RunInfo,
    findings: list[Finding],
    nodes: list[NodeResult],
    covered: list[Coverage],
    past: Past,
) -> list[Finding]:
    """Return the earlier scans' findings that this scan neither repeated nor cleared."""
    retests, listed = [Retest(findings, nodes, covered)], {node.node for node in nodes}
    newer, left = list(findings), []
    for earlier in past.earlier(run.study):
        verdict = earlier.verdict
        before = [f for f in (*verdict.findings, *verdict.still_open) if f.scan]
        for finding in before:
            is_gone = bool(nodes) and _lists_all_nodes(run) and listed.isdisjoint(finding.hosts)
            repeated = any(is_same_fault(finding, other) for other in newer)
            if not (is_gone or repeated or any(retest.clears(finding) for retest in retests)):
                left.append(finding.model_copy(update={"since": finding.since or earlier.moment}))
        if earlier.is_stored:
            break
        newer += before
        retests.append(Retest(verdict.findings, verdict.nodes, verdict.coverage))
    return left
