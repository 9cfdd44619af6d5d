"""Judging a label: every check, in one place. docs/verdicts.md has the method."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from hopmark.config.waivers import read_waivers
from hopmark.core.files import replace_file
from hopmark.core.units import counted
from hopmark.core.workspace import Workspace
from hopmark.health.scan.routes import ROUTE
from hopmark.health.verdict import (
    coverage,
    curves,
    measurements,
    nodes,
    scans,
    shares,
    stalls,
    transport,
)
from hopmark.health.verdict.causes import Causes, unexplained
from hopmark.health.verdict.curves import CurveCheck
from hopmark.health.verdict.hardware import Hardware
from hopmark.health.verdict.labels import began, runs_of, state_of
from hopmark.health.verdict.limits import MET, check_limits
from hopmark.health.verdict.past import Past
from hopmark.statistics.comparison.environment import differences, environment_of
from hopmark.statistics.comparison.outcome import Outcome
from hopmark.store.baselines import Environment
from hopmark.store.network import network_by_host
from hopmark.store.plans import Plan
from hopmark.store.results import Results
from hopmark.store.verdicts import (
    Comparison,
    Component,
    Coverage,
    Finding,
    Moment,
    NodeResult,
    Verdict,
    verdict_path,
)
from hopmark.table.about import RunInfo
from hopmark.table.stored import of_runs
from hopmark.table.table import Table
from hopmark.topology.hostlist import fold

_COMPONENTS_FIRST = [
    "transport",
    "scan",
    "hardware",
    "drop",
    "limit",
    "curve",
    "stalls",
    "measurement",
]


class Judged(NamedTuple):
    verdict: Verdict
    outcome: Outcome | None
    """The point-by-point comparison with the baseline or with the other variant."""


def judge(
    workspace: Workspace,
    results: Results,
    target: str,
    label: str,
    comparison: Comparison | None = None,
) -> Judged:
    """Judge a label, and store the verdict."""

    def judged(name: str, asked: Comparison | None, with_past: bool) -> Judged:
        alone = partial(judged, asked=None, with_past=False)
        past = Past(
            workspace, results, target, name, (lambda n: alone(n).verdict) if with_past else None
        )
        return _Judge(workspace, results, target, name, past, asked).run()

    found = judged(label, comparison, with_past=True)
    if os.access(results.root, os.W_OK):  # Results that are read-only can still be reported.
        replace_file(verdict_path(results.root, target, label), found.verdict.dump())
    return found


def _most_useful_first(finding: Finding) -> tuple[bool, int, bool]:
    order = [*_COMPONENTS_FIRST, finding.check]
    is_unlocated = any(component.kind == ROUTE for component in finding.components)
    return not finding.decided, order.index(finding.check), is_unlocated


class _Judge:
    def __init__(
        self,
        workspace: Workspace,
        results: Results,
        target: str,
        label: str,
        past: Past,
        comparison: Comparison | None,
    ) -> None:
        self._results, self._past, self._comparison = results, past, comparison
        self._target, self._label = target, label
        self._state = state_of(results, target, label)
        self._plans = results.plans(runs_of(results, target, label))
        self._waivers = read_waivers(workspace)
        self._findings: list[Finding] = []
        self._coverage: list[Coverage] = []
        self._nodes: list[NodeResult] = []
        self._open: list[Finding] = []
        self._warnings: list[str] = []
        self._last_good_scan: RunInfo | None = None

    def run(self) -> Judged:
        starts = {plan.study: began(self._results, plan.id) for plan in self._plans}
        checks, changes = self._check_all() if self._plans else ([], [])
        self._findings += self._of_the_comparison()
        start = min(filter(None, starts.values()), default=None)
        dated = [self._dated(f, starts.get(f.study) or start) for f in self._findings]
        judged_last = {node.study for node in self._nodes}
        verdict = Verdict(
            state=self._state,
            target=self._target,
            label=self._label,
            simulated=any(plan.target.simulated for plan in self._plans),
            began=start,
            checked_at=max(filter(None, map(starts.get, judged_last or starts)), default=None),
            comparison=self._comparison,
            findings=sorted(dated, key=_most_useful_first),
            coverage=self._coverage,
            nodes=self._nodes,
            still_open=self._open,
            warnings=self._warnings,
            changes=changes,
        )
        if verdict.is_shown:
            passed = {study: at for study in starts if (at := self._past.last_passed(study))}
            verdict = verdict.model_copy(update={"last_passed": passed})
        return Judged(verdict, checks[0].outcome if checks and self._comparison else None)

    def _check_all(self) -> tuple[list[CurveCheck], list[str]]:
        """Run every check. Return the checks of the curves, and the changes in the environment."""
        table = of_runs(self._results, [plan.id for plan in self._plans])
        hardware = Hardware(table)
        checks = curves.checks(table, self._past, self._comparison, self._waivers)
        against_hardware = shares.findings(table, hardware)
        for plan in self._plans:
            self._findings += measurements.findings(plan, self._results)
            (run,) = (run for run in table.runs if run.study == plan.study)
            if run.scans:
                self._check_scan(run, hardware)
            if not run.scans or not all(part.is_scan for part in plan.parts):
                self._cover_points(plan, table, checks, plan.study in against_hardware)
        # Of MPI, a scan of the same nodes says the same, and of all of them.
        scanned = any(finding.check == "hardware" for finding in self._findings)
        short = (finding for some in against_hardware.values() for finding in some)
        self._findings += [f for f in short if not scanned or f.text.startswith("nccl_")]
        self._findings += [finding for check in checks for finding in check.findings]
        self._findings += [*stalls.findings(table), *self._limits(table)]
        self._findings += transport.findings(table.runs)
        self._warnings += [text for check in checks for text in check.warnings]
        self._warnings += nodes.warnings(table.runs) + transport.warnings(table.runs)

        if all(finding.check == "measurement" for finding in self._findings) and not (
            self._findings and self._comparison
        ):
            self._warnings += unexplained(hardware, [])
            return checks, []
        before = self._environment_before(checks)
        causes = Causes(table, hardware, self._findings, network_by_host(before.network))
        self._findings = list(map(causes.explained, self._findings))
        self._warnings += unexplained(hardware, self._findings)
        if self._comparison and self._comparison.variants:
            return checks, checks[0].outcome.differences
        changes = [f"differs: {text}" for text in differences(before, environment_of(table))]
        changes = changes or ["differs: nothing that is on record"] * (before != Environment())
        return checks, changes + [c.outcome.nodes for c in checks[:1] if c.outcome.nodes]

    def _check_scan(self, run: RunInfo, hardware: Hardware) -> None:
        check = scans.check(run, hardware, self._past, self._waivers)
        unscanned = self._comparison.unscanned if self._comparison else ""
        judged = coverage.node_results(run, check, hardware, unscanned)
        self._findings += [*check.findings, *coverage.undecided(run, check, judged)]
        self._coverage.append(covered := coverage.of_scan(run, check, judged, self._past))
        self._open += coverage.still_open(run, check.findings, judged, [covered], self._past)
        self._nodes += judged
        self._warnings += check.warnings
        self._last_good_scan = self._last_good_scan or check.last_good

    def _cover_points(
        self, plan: Plan, table: Table, checks: list[CurveCheck], against_hardware: bool
    ) -> None:
        checked = (
            f"{counted(measurements.points_measured(plan, self._results), 'point')} of {plan.study}"
        )
        references = ["the hardware"] * against_hardware + ["stated limits"] * bool(plan.limits)
        gaps, slower = [], False
        if not plan.target.simulated:
            used = table.rows.loc[table.rows["study"] == plan.study, "hosts"].dropna().unique()
            hosts = sorted({host for some in used for host in some.split()})
            checked += f" on {fold(hosts)}" if hosts else ""
        for check in (check for check in checks if plan.study in check.studies):
            references.insert(0, check.against)
            slower = plan.study in check.slower
            if plan.study == check.studies[0]:
                gaps = check.gaps
                checked += f" ({check.outcome.tally()})"
        if any(part.is_scan for part in plan.parts) and not self._nodes:
            self._open += coverage.still_open(table.of([plan.id]).runs[0], [], [], [], self._past)
        self._coverage.append(
            Coverage(
                study=plan.study, checked=checked, references=references, gaps=gaps, slower=slower
            )
        )

    def _limits(self, table: Table) -> Iterator[Finding]:
        for found in (found for found in check_limits(table) if found.verdict != MET):
            beyond = (n for n in self._nodes if f"beyond the limit {found.limit}" in n.reason)
            hosts = [node.node for node in beyond]
            yield Finding(
                check="limit",
                study=found.study,
                text=str(found),
                components=[Component(kind="limit", name=str(found.limit))],
                hosts=hosts,
                measured=found.worst,
                expected=found.limit.bound[0],
                unit=found.limit.bound[1],
                reference="hardware",
                expected_from="the stated limit",
                action="Repair what misses the limit, or correct the limit, and measure again.",
                exclude=hosts,
            )

    def _of_the_comparison(self) -> Iterator[Finding]:
        """Yield a finding for each thing that a regression check failed to check."""
        asked = self._comparison
        if not asked or asked.variants:
            return
        if not self._past.baseline:
            yield Finding(
                check="baseline",
                text="performance was NOT judged against a baseline: "
                f"there is no baselines/{self._target}.json",
                action=f"To make one, run: hopmark baseline {self._label}",
                decided=False,
            )
        if asked.scan_failed:
            yield Finding(
                check="coverage",
                text=f"the scan did not cover the machine: {asked.unscanned}",
                action="Run the check again when nodes are free, or allow more with --scan-time.",
                decided=asked.scan_failed == "fail",
            )

    def _environment_before(self, checks: list[CurveCheck]) -> Environment:
        """Return the reference's environment.

        The last good scan covers more hosts than a baseline.
        """
        found = checks[0].environment if checks else Environment()
        if scan := self._last_good_scan:
            of_scan = environment_of(of_runs(self._results, [scan.id]))
            if not checks:
                return of_scan
            return found.model_copy(update={"network": [*of_scan.network, *found.network]})
        if not checks and self._past.baseline:
            return self._past.baseline.circumstances
        return found

    def _dated(self, finding: Finding, start: datetime | None) -> Finding:
        """Set a finding's `since` to the first of the consecutive runs that had the finding."""
        since = Moment(label=self._label, at=start) if start else None
        for earlier in self._past.earlier(finding.study) if finding.study else ():
            known = (*earlier.verdict.findings, *earlier.verdict.still_open)
            same = next((f for f in known if f.identity == finding.identity), None)
            since = (same.since or earlier.moment) if same else since
            if not same or earlier.is_stored:
                break
        return finding.model_copy(update={"since": since})
