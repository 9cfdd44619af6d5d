"""Running a whole scan: its passes, the retests of suspect pairs, and the findings."""

import itertools
import random
import statistics
from collections import Counter
from collections.abc import Callable, Sequence

from hopmark.health.scan.blame import Suspect
from hopmark.health.scan.diagnose import Diagnosis
from hopmark.health.scan.findings import Describer
from hopmark.health.scan.intermittent import Unsteady, unsteady_parts
from hopmark.health.scan.leaves import Leaves
from hopmark.health.scan.load import Load, pairs_to_fill
from hopmark.health.scan.readings import LEAST_ROUTE_PERCENT, Measurement, Reading, add_round
from hopmark.health.scan.routes import (
    LINK,
    NIC,
    RECEIVING,
    SENDING,
    SWITCH,
    Pair,
    RouteComponent,
    Routes,
)
from hopmark.health.scan.schedule import Round, Schedule
from hopmark.store.scans import Scan, ScanFinding, ScannedNode, Transfer

_RETEST_PASSES = 4
_WATCHING_PASSES = 3
_MOST_WITH_CONTROLS = 50

Measure = Callable[[list[Round]], list[list[Transfer]]]
"""A function that measures rounds, and returns the results of each round that it completed."""


class Scanner:
    def __init__(
        self,
        nodes: Sequence[str],
        routes: Routes,
        most_for_all_pairs: int,
        least_route_percent: int = LEAST_ROUTE_PERCENT,
        passes: int = 1,
        loads_cables: bool = True,
        loads_leaves: bool = False,
    ) -> None:
        """Prepare a scan. `loads_leaves` is for real fabrics, whose routes may vary."""
        self._nodes, self._routes, self._percent = nodes, routes, least_route_percent
        self._passes, self._loads_cables = passes, loads_cables
        self._loads_leaves = loads_leaves and bool(least_route_percent)
        self.leaves: Leaves | None = None
        self.schedule = Schedule(nodes, routes, most_for_all_pairs)
        self._found: dict[Pair, Reading] = {}
        self._history: list[Measurement] = []

    def passes_in_all(self, pair_bytes_per_s: float) -> int:
        """Count the passes, and one more if some cables will need several pairs at once."""
        channels = self.schedule.crossings.channels if self.schedule.crossings else []
        if any(pairs_to_fill(self._routes, c.link, pair_bytes_per_s) > 1 for c in channels):
            return self._passes + 1
        return self._passes

    def run(
        self, rounds: list[Round], measure: Measure, lost: Callable[[], list[ScanFinding]] = list
    ) -> tuple[Scan, dict[str, float]]:
        """Return the scan, and its metrics if any pair was measured.

        `lost` names the nodes that took no part.
        """
        # Each further pass has another order, so that a periodic fault hits other pairs.
        draw = random.Random(0)
        again = (draw.sample(rounds, len(rounds)) for _ in range(1, self._passes))
        diagnosis = self._settle([*rounds, *itertools.chain(*again)], measure)
        unsteady = unsteady_parts(self._routes, self._history, diagnosis)
        for _ in range(_WATCHING_PASSES):
            suspected = {p for u in unsteady if not u.is_intermittent for p in _whole(u.suspect)}
            if not suspected:
                break
            some = [r for r in rounds if any(suspected & self._routes.of(p).parts for p in r)]
            diagnosis = self._settle(draw.sample(some, len(some)), measure)
            unsteady = unsteady_parts(self._routes, self._history, diagnosis)

        describer = Describer(self._routes, self._nodes)
        more: dict[str, object] = {}
        under_load: list[ScanFinding] = []
        suspects = [*diagnosis.suspects, *(u.suspect for u in unsteady if u.is_fault)]
        avoided = {part for suspect in suspects for part in suspect.located}
        if (crossings := self.schedule.crossings) and diagnosis.fastest:
            load = Load(self._routes, crossings, diagnosis.fastest, avoided)
            if self._loads_cables:
                found = load.run(measure)
                under_load += itertools.starmap(describer.under_load, found)
                avoided = avoided.union(*(suspect.located for suspect, _ in found))
            more = {"directions_to_fill": load.wanted, "directions_filled": load.filled}
            more["directions_routed"] = len(crossings.channels)
        slow_leaves: list[Suspect] = []
        if self._loads_leaves:
            gone = {RouteComponent(NIC, node) for finding in lost() for node in finding.nodes}
            self.leaves = Leaves(self._routes, self._nodes, diagnosis.best, avoided | gone)
            slow_leaves = self.leaves.run(measure)
            under_load += (describer.slow_leaf(s, self.leaves.hosts_for(s)) for s in slow_leaves)
            more["leaves"] = self.leaves.results
        unsteady = [u for u in unsteady if not self._is_explained(u.suspect, slow_leaves)]
        findings = self._findings(describer, diagnosis, unsteady, slow_leaves) + under_load
        passing = (u for u in unsteady if u.certain and not u.is_fault)
        more["passing"] = list(map(describer.unsteady, passing))
        planned = {pair for pairs in rounds for pair in pairs}
        scan = self._scan(diagnosis, planned, lost(), findings).model_copy(update=more)
        return scan, self._metrics(diagnosis) if diagnosis.rates else {}

    def _settle(self, rounds: list[Round], measure: Measure) -> Diagnosis:
        """Measure rounds, and then retest the suspects' pairs alone until no retest is needed."""
        for _ in range(1 + _RETEST_PASSES):
            for measured in measure(rounds):
                self._history += add_round(self._found, self._routes, measured)
            diagnosis = Diagnosis(self._routes, self._found, self._percent)
            if not (rounds := [[pair] for pair in diagnosis.retests(self.schedule.crossing)]):
                break
        return diagnosis

    def _is_explained(self, suspect: Suspect, slow_leaves: list[Suspect]) -> bool:
        """Tell whether a suspect was slow only in pairs that enter or leave a slow leaf."""
        slow = {RouteComponent(SWITCH, leaf.parts[0].name) for leaf in slow_leaves}
        ends = (set(map(self._routes.switch_of, pair)) for pair in suspect.pairs)
        only_slow = not (suspect.retransmitted or suspect.latency_ratio)
        return only_slow and all(len(both) == 2 and both & slow for both in ends)

    def _findings(
        self,
        describer: Describer,
        diagnosis: Diagnosis,
        unsteady: list[Unsteady],
        slow_leaves: list[Suspect],
    ) -> list[ScanFinding]:
        """Describe the suspects, except those explained by a slow leaf or an intermittent fault."""
        varying = {part for u in unsteady if u.certain for part in u.suspect.located}
        varying.update(*(_whole(u.suspect) for u in unsteady if u.is_fault))
        steady = [
            suspect
            for suspect in diagnosis.suspects
            if suspect.located
            or (
                any(varying.isdisjoint(self._routes.of(p).parts) for p in suspect.pairs)
                and not self._is_explained(suspect, slow_leaves)
            )
        ]
        findings = [describer.steady(s, diagnosis.is_confirmed(s)) for s in steady]
        faults = [u for u in unsteady if u.is_fault]
        findings += map(describer.unsteady, faults)
        suspects = [*steady, *(u.suspect for u in faults)]
        for n, suspect in enumerate(suspects[:_MOST_WITH_CONTROLS]):
            controls = sorted(diagnosis.controls(suspect))
            findings[n] = findings[n].model_copy(update={"retest": controls})
        return findings

    def _scan(
        self,
        diagnosis: Diagnosis,
        planned: set[Pair],
        lost: list[ScanFinding],
        findings: list[ScanFinding],
    ) -> Scan:
        measured = Counter(node for pair in self._found for node in pair)
        judged = Counter(node for pair in diagnosis.judged for node in pair)
        covered = {part for pair in diagnosis.judged for part in self._routes.of(pair).parts}
        index = {node: n for n, node in enumerate(self._nodes)}
        gone = {node for finding in lost for node in finding.nodes}
        latencies = [reading.latency_s for reading in self._found.values()]
        crossed = sorted(part.name for part in covered if part.kind == LINK and not part.direction)
        return Scan(
            nodes=[
                ScannedNode(
                    name=node,
                    pairs=measured[node],
                    judged=judged[node],
                    best_bytes_per_s=_nic_rate(diagnosis, node),
                )
                for node in self._nodes
            ],
            pairs=[
                (index[a], index[b], float(f"{r.bytes_per_s:.5g}"), r.alone, r.crowded)
                for (a, b), r in self._found.items()
            ],
            retransmitted=[r.retransmitted for r in self._found.values()],
            latencies_s=latencies if any(latencies) else [],
            passes=self._passes,
            pairs_left_out=sum(gone.isdisjoint(pair) for pair in planned - self._found.keys()),
            links=self._routes.link_count,
            links_covered=len(crossed),
            links_crossed=crossed,
            switches_crossed=sorted(part.name for part in covered if part.kind == SWITCH),
            directions_covered=sum(part.kind == LINK and bool(part.direction) for part in covered),
            routes_known=self._routes.known,
            unplaced=[
                n for n in self._nodes if self._routes.known and self._routes.router(n) is None
            ],
            findings=[*lost, *findings],
        )

    def _metrics(self, diagnosis: Diagnosis) -> dict[str, float]:
        by_kind = diagnosis.rates.values()
        return {
            "bandwidth": statistics.median(rate for rates in by_kind for rate in rates),
            "nic_bandwidth": min(filter(None, (_nic_rate(diagnosis, n) for n in self._nodes))),
            "route_bandwidth": min(map(statistics.median, by_kind)),
        }


def _whole(suspect: Suspect) -> set[RouteComponent]:
    return {part.whole() for part in suspect.parts}


def _nic_rate(diagnosis: Diagnosis, node: str) -> float | None:
    """Return the lower of a node's best sending bandwidth and its best receiving bandwidth."""
    rates = (diagnosis.best.get(RouteComponent(NIC, node, way)) for way in (SENDING, RECEIVING))
    return min(filter(None, rates), default=None)
