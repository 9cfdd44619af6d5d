"""A scan from start to end: its rounds, the suspects again alone, and what it found."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence

from hopmark.scan.diagnose import Diagnosis, Reading, Suspect, readings
from hopmark.scan.routes import BEYOND, LINK, NIC, Pair, Part, Routes
from hopmark.scan.schedule import Round, Schedule
from hopmark.store.scans import Finding, Scan, ScannedNode

_PASSES = 4

Measure = Callable[[list[Round]], list[dict[Pair, float]]]
"""Gives the rates of each round that it could measure."""


class Scanner:
    def __init__(self, nodes: Sequence[str], routes: Routes, most_for_all_pairs: int) -> None:
        self._nodes, self._routes = nodes, routes
        self._schedule = Schedule(nodes, routes, most_for_all_pairs)
        self._found: dict[Pair, Reading] = {}

    def run(
        self, measure: Measure, lost: Callable[[], list[Finding]] = list
    ) -> tuple[Scan, dict[str, float]]:
        """With the metrics, if any pair was measured. `lost` names nodes that took no part."""
        rounds = self._schedule.rounds
        for _ in range(1 + _PASSES):
            for rates in measure(rounds):
                self._found |= readings(self._routes, rates)
            diagnosis = Diagnosis(self._routes, self._found)
            if not (rounds := [[pair] for pair in diagnosis.retests(self._schedule.crossing)]):
                break
        return self._scan(diagnosis, lost()), self._metrics(diagnosis) if self._found else {}

    def _scan(self, diagnosis: Diagnosis, lost: list[Finding]) -> Scan:
        measured = Counter(node for pair in self._found for node in pair)
        judged = Counter(node for pair in diagnosis.judged for node in pair)
        covered = {part for pair in diagnosis.judged for part in self._routes.of(pair).parts}
        index = {node: n for n, node in enumerate(self._nodes)}
        gone = {node for finding in lost for node in finding.nodes}
        planned = {
            pair for pairs in self._schedule.rounds for pair in pairs if gone.isdisjoint(pair)
        }
        return Scan(
            nodes=[
                ScannedNode(
                    name=node,
                    pairs=measured[node],
                    judged=judged[node],
                    best_bytes_per_s=diagnosis.best.get(Part(NIC, node)),
                )
                for node in self._nodes
            ],
            pairs=[
                (index[a], index[b], float(f"{r.bytes_per_s:.5g}"), r.alone, r.crowded)
                for (a, b), r in self._found.items()
            ],
            pairs_left_out=len(planned - self._found.keys()),
            links=self._routes.link_count,
            links_covered=sum(part.kind == LINK for part in covered),
            routes_known=self._routes.known,
            findings=[*lost, *map(self._finding, diagnosis.suspects)],
        )

    def _metrics(self, diagnosis: Diagnosis) -> dict[str, float]:
        clear = [r.bytes_per_s for r in self._found.values() if not r.crowded]
        return {
            "bandwidth": statistics.median(clear),
            "nic_bandwidth": min(r for part, r in diagnosis.best.items() if part.kind == NIC),
            "route_bandwidth": min(diagnosis.typical.values()),
        }

    def _finding(self, suspect: Suspect) -> Finding:
        kinds = {part.kind for part in suspect.parts}
        note = ""
        if BEYOND in kinds or not kinds:
            note = "the route is not known, or changes, so the data cannot tell which link"
        elif len(suspect.parts) > 1:
            note = "the data cannot tell these apart"
        elif LINK in kinds and not self._routes.known:
            note = "if parallel cables join them, the data cannot tell which"
        parts = suspect.parts or [Part("route", " to ".join(suspect.pairs[0]))]
        behind = (node for node in self._nodes if self._routes.switch_of(node) in parts)
        return Finding(
            parts=list(parts),
            cause="slow"
            if suspect.confirmed
            else "slow in its round, and not measured again alone",
            share=suspect.share,
            note=note,
            confirmed=suspect.confirmed,
            nodes=sorted({*(part.name for part in parts if part.kind == NIC), *behind}),
            witnesses=sorted({node for pair in suspect.pairs[:3] for node in pair}),
        )
