"""Whether a later run found an earlier finding again, or measured its components and passed."""

from collections.abc import Iterable

from hopmark.store.verdicts import MACHINE, Coverage, Finding, NodeResult

ON_A_HOST = ("NIC", "node")
PASSING = ("pass", "partly covered")


def places(finding: Finding) -> set[tuple[str, ...]]:
    """Return where a finding is. A host and its NICs are one place, whichever check names them."""
    found: set[tuple[str, ...]] = set()
    for kind, name in ((component.kind, component.name) for component in finding.components):
        study = "" if finding.scan or kind == MACHINE else finding.study
        found.add(("node", name) if kind in ON_A_HOST else (kind, name, study))
    return found or {(finding.check, "", finding.study)}


def is_same_fault(one: Finding, other: Finding) -> bool:
    same_nic = one.nic is None or other.nic is None or one.nic == other.nic
    return same_nic and not places(one).isdisjoint(places(other))


class Retest:
    """What one run shows about findings that it did not repeat."""

    def __init__(
        self, findings: Iterable[Finding], nodes: Iterable[NodeResult], coverage: Iterable[Coverage]
    ) -> None:
        self._findings, self._studies = list(findings), {each.study: each for each in coverage}
        self._nodes: dict[str, NodeResult] = {}
        for node in (node for node in nodes if node.verdict != "not covered"):
            if node.verdict == "fail" or node.node not in self._nodes:
                self._nodes[node.node] = node
        passed = (item for each in self._studies.values() for item in each.passed.items())
        self.passed = {(kind, name) for kind, names in passed for name in names}

    def clears(self, finding: Finding) -> bool:
        if not finding.scan:
            return self._study_passes(finding)
        return all(self._passes(finding, each.kind, each.name) for each in finding.components)

    def _passes(self, finding: Finding, kind: str, name: str) -> bool:
        if kind in ON_A_HOST:
            return self._host_passes(name, finding.nic)
        if kind == MACHINE:
            return any(self._host_passes(host, finding.nic) for host in finding.hosts)
        # The same hosts may have had other partners or routes this time, so they prove nothing.
        return (kind, name) in self.passed

    def _host_passes(self, host: str, nic: int | str | None) -> bool:
        if not (node := self._nodes.get(host)):
            return False
        if nic is None or not node.nics_judged:
            return node.verdict in PASSING
        faults = (f.nic for f in self._findings if host in (*f.hosts, *f.suspects) and f.scan)
        return nic in node.nics_judged and (
            node.verdict in PASSING or {None, nic}.isdisjoint(faults)
        )

    def _study_passes(self, finding: Finding) -> bool:
        if not finding.study:  # A regression check could not scan the machine.
            return bool(self._nodes)
        coverage = self._studies.get(finding.study)
        own = [other for other in self._findings if other.study == finding.study]
        if not coverage or any(other.check == "measurement" for other in own):
            return False
        if finding.check == "measurement":
            return True
        if finding.reference == "past" and (coverage.slower or not coverage.references):
            return False
        retested = all(host in self._nodes for host in finding.exclude)
        return retested and all(other.decided for other in own)
