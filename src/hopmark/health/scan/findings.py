"""Turning a scan's suspects into findings, with their text, ports and error counters."""

import statistics
from collections.abc import Mapping, Sequence

from hopmark.health.scan.blame import Suspect
from hopmark.health.scan.counters import DAMAGE, RECEIVED, SENT, Counts
from hopmark.health.scan.intermittent import Unsteady
from hopmark.health.scan.routes import (
    LINK,
    LINKS_OF,
    NIC,
    RECEIVING,
    SWITCH,
    RouteComponent,
    Routes,
    route_between,
)
from hopmark.store.scans import ScanFinding

_UNCONFIRMED = ", but not confirmed against a healthy partner"
_TRAFFIC_TOLERANCE = 0.3

ByDevice = Mapping[str, Mapping[str, Counts]]
"""Counters by device, and then by port."""
Stuck = Mapping[str, Mapping[str, list[str]]]


class Describer:
    def __init__(self, routes: Routes, nodes: Sequence[str]) -> None:
        self._routes = routes
        self._on: dict[RouteComponent | None, list[str]] = {}
        for node in nodes:
            self._on.setdefault(routes.switch_of(node), []).append(node)

    def steady(self, suspect: Suspect, confirmed: bool) -> ScanFinding:
        symptoms = {"slow": suspect.share, "loses packets": suspect.retransmitted}
        symptoms["adds latency"] = suspect.latency_ratio
        cause = " and ".join(words for words, amount in symptoms.items() if amount)
        return self._finding(suspect, cause, confirmed)

    def under_load(self, suspect: Suspect, confirmed: bool) -> ScanFinding:
        return self._finding(suspect, f"slow with {len(suspect.pairs)} pairs at once", confirmed)

    def slow_leaf(self, suspect: Suspect, retest: list[str]) -> ScanFinding:
        finding = self.under_load(suspect, confirmed=True)
        note = "the data cannot tell which uplink"
        return finding.model_copy(update={"note": note, "retest": retest})

    def unsteady(self, part: Unsteady) -> ScanFinding:
        count = f"slow in {part.slow} of {part.measured} measurements"
        cause = f"intermittent, {count}, at {part.periods} separate times"
        if any(component.kind == LINKS_OF for component in part.suspect.parts):
            cause = f"{count}, so on some routes or at some times"
        if part.is_fault and not part.is_intermittent:
            cause = f"became slow during the scan and stayed so, {count}"
        elif not part.is_intermittent:
            cause = f"{count}, but only {'once' if part.periods == 1 else 'twice'} for a while"
        return self._finding(part.suspect, cause, confirmed=True)

    def _finding(self, suspect: Suspect, cause: str, confirmed: bool) -> ScanFinding:
        kinds = {part.kind for part in suspect.parts}
        parts = suspect.parts or [route_between(suspect.pairs[0])]
        cables = [ends for part in parts if (ends := self._routes.ends(part))]
        note = ""
        if LINKS_OF in kinds or not kinds:
            note = "the route is not known, or changes, so the data cannot tell which link"
        elif len(suspect.parts) > 1:
            note = "the data cannot tell these apart"
        elif LINK in kinds and not self._routes.known and not cables[0][0][1]:
            note = "if parallel cables join them, the data cannot tell which"
        elif NIC in kinds and cables:
            note = "its cable joins " + " and ".join(f"{at} port {port}" for at, port in cables[0])
        # A switch that is named among links may well be healthy, and so may its nodes.
        behind = self._on.get(parts[0], []) if len(parts) == 1 else []
        return ScanFinding(
            parts=[(part.kind, part.name) for part in parts],
            directions=[part.direction for part in parts],
            cables=[(first, second) for first, second in cables],
            cause=cause if confirmed else cause + _UNCONFIRMED,
            share=suspect.share,
            retransmitted=suspect.retransmitted,
            over_rdma=suspect.over_rdma,
            latency_ratio=suspect.latency_ratio,
            usual_bytes_per_s=suspect.usual_bytes_per_s,
            usual_latency_s=suspect.usual_latency_s,
            note=note,
            confirmed=confirmed,
            nodes=sorted({*(part.name for part in parts if part.kind == NIC), *behind}),
            witnesses=sorted({node for pair in suspect.pairs[:3] for node in pair}),
        )


def with_counters(finding: ScanFinding, grown: ByDevice, stuck: Stuck) -> ScanFinding:
    """Add the counters that increased at a finding's ports, and those that are stuck there.

    If no switch was read, a link gets the counters of the hosts between which it was measured.
    """
    whole = [name for kind, name in finding.parts if kind in (NIC, SWITCH, LINKS_OF)]
    ends = [(device, f"port {port}") for cable in finding.cables for device, port in cable]
    if not any(device in grown for device in (*whole, *(device for device, _ in ends))):
        whole = finding.witnesses
    known = (*grown.items(), *stuck.items())
    places = [*((device, port) for device, ports in known if device in whole for port in ports)]
    places += ends
    counters = {
        f"{at} {port}": some for at, port in places if (some := grown.get(at, {}).get(port))
    }
    full = {f"{at} {port}": names for at, port in places if (names := stuck.get(at, {}).get(port))}
    return finding.model_copy(update={"counters": counters, "stuck": full})


def with_uplink(
    finding: ScanFinding, routes: Routes, traffic: ByDevice, grown: ByDevice, stuck: Stuck
) -> ScanFinding:
    """Name the one link of a suspect switch that its counters single out, if there is one.

    `traffic` has what the switch's ports carried while its uplinks were loaded together.
    """
    ((_, switch),), links = finding.parts, routes.links_of(finding.parts[0][1])
    counter = RECEIVED if finding.directions == [RECEIVING] else SENT
    ports = traffic.get(switch, {})
    carried = {link: ports.get(f"port {port}", {}).get(counter, 0) for port, link in links.items()}
    usual = statistics.median_high(carried.values())
    # Hashing leaves some links underused too, so a link must explain the whole leaf's shortfall.
    shortfall = (1 - (finding.share or 1)) * usual * len(links)
    least, *others = sorted(carried, key=carried.__getitem__)
    unexplained = abs(usual - carried[least] - shortfall)
    unexplained += max((abs(usual - carried[link]) for link in others), default=0)
    underused = {}
    if unexplained < _TRAFFIC_TOLERANCE * shortfall:
        share = carried[least] / usual
        underused[least] = f"it carried {share:.0%} of the traffic of the other uplinks"
    damaged = {
        link: "it alone has errors"
        for link in links.values()
        for at, port in routes.ends(link)
        for found in (grown, stuck)
        if any(name in DAMAGE for name in found.get(at, {}).get(f"port {port}", ()))
    }
    for evidence in (damaged, underused):
        if len(evidence) == 1:
            ((link, why),) = evidence.items()
            note = f"the counters point to link {link.name}: {why}"
            return finding.model_copy(update={"note": note, "cables": [tuple(routes.ends(link))]})
    return finding
