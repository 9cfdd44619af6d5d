"""Simulated nightly runs, for the benches and the tests.

The scanner, the diagnosis and the verdict are the real ones. Only the transfers are modelled.
"""

import random
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from bench.support import bundled_machine, write_machine
from hopmark.config.request import Request
from hopmark.config.target import Target
from hopmark.core.workspace import MACHINES, Workspace
from hopmark.health.scan.routes import Pair, Routes, route_between
from hopmark.health.scan.scanner import Scanner
from hopmark.health.verdict.stored import verdict_of
from hopmark.measure.plan.planner import make_plans
from hopmark.store.plans import Plan
from hopmark.store.records import GroupTimes, Provenance, Rank, Record, Result
from hopmark.store.results import Results
from hopmark.store.scans import NOT_IN_THE_JOB, Transfer
from hopmark.store.stored import Axes
from hopmark.store.verdicts import Verdict
from hopmark.topology.hostlist import fold

BYTES_PER_S = 42e9
_NOISE = 0.01


def write_cluster(folder: Path, leaves: int = 2, nodes_per_leaf: int = 4) -> str:
    """Write the file of a simulated two-level fat tree, and return the target's name."""
    machine = bundled_machine("fat-tree")
    machine["topology"] = {"kind": "fat-tree", "leaves": leaves, "spines": 1}
    machine["topology"] |= {"nodes_per_leaf": nodes_per_leaf, "source": "assumed"}
    del machine["network"]["links"]["core"]
    (folder / MACHINES).mkdir(parents=True, exist_ok=True)
    write_machine(folder / MACHINES, "cluster", machine)
    return "cluster"


class Nights:
    """Stores runs of a target, one label a night, with the last night being yesterday."""

    def __init__(self, folder: Path, target: str, count: int, study: str = "linkscan") -> None:
        self.workspace, self.results = Workspace(folder), Results(folder / "results")
        self.target, self.count = target, count
        self._plans = make_plans(Request(self.workspace, {"target": target, "study": study}))
        topology = Target.thaw(self._plans[0].target).definition.topology
        assert topology
        self.topology = topology.built
        self.nodes = list(self.topology.routers_of)
        self._routes = Routes(self.topology, 0, known=True)
        today = datetime.now(UTC).replace(hour=2, minute=0, second=0, microsecond=0)
        self._start = today - timedelta(days=count + 1)

    def at(self, night: int) -> datetime:
        return self._start + timedelta(days=night)

    def store_all(self) -> None:
        for night in range(1, self.count + 1):
            self.store(night)

    def store_plans(self, night: int) -> list[Plan]:
        """Store what a run leaves if it is killed before its first record."""
        plans = [plan.model_copy(update={"label": f"night-{night}"}) for plan in self._plans]
        for plan in plans:
            self.results.save_plan(plan)
        return plans

    def store(
        self, night: int, slow: Mapping[str, float] = {}, nodes: Sequence[str] = ()
    ) -> Verdict:
        """Store and judge a night. `slow` has the share left to a node, a link or a route."""
        draw, nodes = random.Random(night), nodes or self.nodes
        for plan in self.store_plans(night):
            for part in plan.parts:
                for launch in range(1, part.launches + 1) if part.points else ():
                    results = []
                    for n, axes in enumerate(part.points):
                        found = self._scan(nodes, slow, draw) if part.is_scan else _time(axes, draw)
                        results.append(Result(point=n, axes=axes, status="ok", **found))
                    record = Record(
                        **plan.model_dump(include={"label", "study", "scale"}),
                        **part.model_dump(include={"key", "sweep", "benchmark", "timing"}),
                        target=plan.target.without_files(),
                        started=self.at(night),
                        finished=self.at(night),
                        launch=launch,
                        attempt=1,
                        allocation=f"job-{night}",
                        ranks=[Rank(host=node) for node in (nodes if part.is_scan else nodes[:2])],
                        provenance=Provenance(),
                        results=results,
                    )
                    self.results.save_record(record)
        return verdict_of(self.workspace, self.results, self.target, f"night-{night}")

    def _scan(
        self, nodes: Sequence[str], slow: Mapping[str, float], draw: random.Random
    ) -> dict[str, Any]:
        def transfer(pair: Pair) -> Transfer:
            parts = [*self._routes.of(pair).parts, route_between(pair)]
            share = min(slow.get(part.name, 1) for part in parts)
            return Transfer(pair, BYTES_PER_S * share * draw.gauss(1, _NOISE))

        scanner = Scanner(nodes, self._routes, 8, loads_cables=False)
        scan, metrics = scanner.run(
            scanner.schedule.rounds(1000), lambda rounds: [list(map(transfer, r)) for r in rounds]
        )
        if others := sorted(set(self.nodes) - set(nodes)):
            scan = scan.model_copy(update={"absent": {NOT_IN_THE_JOB: fold(others)}})
        return {"groups": [list(range(len(nodes)))], "metrics": metrics, "scan": scan}


def _time(axes: Axes, draw: random.Random) -> dict[str, Any]:
    time_s = (1.5e-6 + int(axes.get("size_bytes", 0)) / BYTES_PER_S) * draw.gauss(1, _NOISE)
    times = GroupTimes(
        median_s=time_s, min_s=time_s, p99_s=time_s, mean_s=time_s, samples=20, batch=1
    )
    return {"groups": [[0, 1]], "times": [times]}
