"""A verdict: the result, the findings and the coverage of one label on one target.

It is computed once, and every output only displays it. docs/verdicts.md describes it.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import computed_field

from hopmark.core import errors
from hopmark.store.causes import Cause
from hopmark.store.scans import ScanFinding
from hopmark.store.stored import DamagedError, Stored, StoredFile

Result = Literal["pass", "fail", "unknown"]
Reference = Literal["peers", "past", "hardware"]
NodeState = Literal["pass", "fail", "partly covered", "not covered"]
CheckName = Literal[
    "measurement",
    "scan",
    "hardware",
    "drop",
    "curve",
    "stalls",
    "limit",
    "baseline",
    "coverage",
    "group",
    "host",
    "transport",
]
STATUSES: dict[Result, int] = {"pass": 0, "fail": errors.FAILED, "unknown": errors.UNDECIDED}
MACHINE, CURVE = "machine", "curve"
"""Kinds of component, besides those that a scan names."""
BASELINE = "the baseline"


class Moment(Stored):
    label: str
    at: datetime


class Component(Stored):
    kind: str
    name: str


class Finding(Stored):
    """A fault, or a question that the data cannot decide. Every check reports this one type."""

    check: CheckName
    study: str = ""
    """The study of the finding, or "" if the finding concerns the whole run."""
    text: str
    components: list[Component] = []
    """The suspected components. One of these components is at fault."""
    nic: int | str | None = None
    """The NIC, if the finding is about one of a host's several NICs."""
    hosts: list[str] = []
    """The hosts on which the fault shows. A later scan of these hosts counts as a retest."""
    measured: float | None = None
    expected: float | None = None
    unit: str = ""
    size_bytes: int | None = None
    reference: Reference | None = None
    expected_from: str = ""
    """The reference in words, such as `the baseline`."""
    cause: str = ""
    """The probable cause, if there is evidence for one."""
    causes: list[Cause] = []
    """The same, each with the command that confirms it and its fix."""
    action: str = ""
    decided: bool = True
    confirmed: bool = False
    """Whether a scan measured the fault more than once, against a partner that was healthy."""
    exclude: list[str] = []
    """The nodes to exclude from jobs."""
    suspects: list[str] = []
    """Nodes that may be at fault, which the data can neither blame nor clear."""
    since: Moment | None = None
    """The time of the first of the consecutive runs that had this finding."""
    log: str = ""
    """The log of a failed launch, relative to the results folder."""
    scan: ScanFinding | None = None

    @property
    def identity(self) -> object:
        """A key that stays the same from run to run for as long as the fault lasts."""
        return self.check, self.study, tuple(self.components)


class Coverage(Stored):
    """What one study checked, and what it did not."""

    study: str
    checked: str
    references: list[str] = []
    gaps: list[str] = []
    passed: dict[str, list[str]] = {}
    """The links, switches and retested routes that were measured and that no finding names."""
    whole_machine: bool = False
    """Whether a scan listed all nodes, so that a node which it lacks has been taken out."""
    slower: bool = False
    """Whether a slowdown was seen but not reported as a finding, being unconfirmed or waived."""


class NodeResult(Stored):
    study: str
    node: str
    verdict: NodeState
    reason: str = ""
    nics_covered: int = 0
    nics: int = 0
    pairs_measured: int = 0
    pairs_judged: int = 0
    slowest_nic_bytes_per_s: float | None = None
    switch: str = ""
    nics_judged: list[int | str] = []
    """The number of each NIC that was judged, and its device if that is known."""


class Comparison(Stored):
    """What a regression check or a paired run was asked to compare."""

    threshold: float
    looks: int = 1
    variants: list[str] = []
    """The old and the new variant of a paired run, which are compared instead of a baseline."""
    studies_left_out: list[str] = []
    """The baseline's studies that have too few launches ever to be judged."""
    unscanned: str = ""
    """The reason why the regression check did not scan some nodes."""
    scan_failed: Literal["fail", "unknown"] | None = None
    """The result to give because the scan could not be started or did not finish."""


class Verdict(StoredFile):
    state: str
    """A digest of the plans and records that were judged."""
    target: str
    label: str
    simulated: bool
    began: datetime | None = None
    checked_at: datetime | None = None
    """When its scan began, or else its last study. A label may be added to weeks later."""
    comparison: Comparison | None = None
    findings: list[Finding] = []
    coverage: list[Coverage] = []
    nodes: list[NodeResult] = []
    still_open: list[Finding] = []
    """The findings of earlier scans whose components this run did not measure again."""
    warnings: list[str] = []
    changes: list[str] = []
    """If there are findings: how the environment differs from the baseline or the last good run."""
    last_passed: dict[str, Moment] = {}
    """For each study, the time of the latest earlier run that passed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def result(self) -> Result:
        if any(finding.decided for finding in self.findings):
            return "fail"
        return "unknown" if self.findings else "pass"

    @property
    def status(self) -> int:
        return STATUSES[self.result]

    @property
    def moment(self) -> Moment | None:
        at = self.checked_at or self.began
        return Moment(label=self.label, at=at) if at else None

    @property
    def studies(self) -> list[str]:
        return [coverage.study for coverage in self.coverage]

    @property
    def is_paired(self) -> bool:
        return bool(self.comparison and self.comparison.variants)

    @property
    def is_shown(self) -> bool:
        """Whether reports begin with this verdict, as they do unless a simulation is unjudged."""
        judged = self.comparison or self.nodes or any(c.references for c in self.coverage)
        return bool(judged or not self.simulated)

    @property
    def exclude(self) -> list[str]:
        return sorted({node for f in (*self.findings, *self.still_open) for node in f.exclude})

    def of_studies(self, studies: Collection[str]) -> Self:
        """Return the verdict restricted to `studies`, since a label may hold other studies too."""
        kept = {
            field: [item for item in getattr(self, field) if item.study in ("", *studies)]
            for field in ("findings", "coverage", "nodes", "still_open")
        }
        passed = {study: at for study, at in self.last_passed.items() if study in studies}
        return self.model_copy(update={**kept, "last_passed": passed})


def verdict_path(results_root: Path, target: str, label: str) -> Path:
    return results_root / "verdicts" / target / f"{label}.json"


def stored_verdict(results_root: Path, target: str, label: str) -> Verdict | None:
    """Return a label's stored verdict, even if out of date. Return None if missing or damaged."""
    with suppress(FileNotFoundError, DamagedError):
        return Verdict.read(verdict_path(results_root, target, label))
    return None
