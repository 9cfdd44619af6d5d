"""Where, across a target's labels, the results changed."""

from dataclasses import dataclass

from hopmark.gate.circumstances import circumstances_of, differences
from hopmark.gate.compare import Finding, compare
from hopmark.gate.judge import IMPROVED, MISSING, REGRESSED
from hopmark.table.table import Table

_MOST_LABELS_BEHIND = 5


@dataclass(frozen=True)
class Step:
    label: str
    findings: list[Finding]
    """Any make this label a change point."""

    differences: list[str]
    """From the label before."""

    judged: bool


def in_order(table: Table) -> list[str]:
    """Of measurement. A label whose logs have no date stands where it was imported."""
    dated = table.rows.dropna(subset="measured_at").groupby("label")["measured_at"].min()
    imported = {r.label: r.origins[0].imported_at.isoformat() for r in table.runs if r.origins}
    starts = imported | {str(label): start for label, start in dated.items()}
    return sorted(starts, key=lambda label: (starts[label], imported.get(label, "")))


def steps(table: Table) -> list[Step]:
    """Each label is judged as the gate would, against the last few since the last change point."""
    labels = in_order(table)
    rows = dict(list(table.rows.groupby("label")))
    ran_on = {
        label: circumstances_of(Table(rows[label], [r for r in table.runs if r.label == label]))
        for label in labels
    }
    found, since = [], 0
    for index, label in list(enumerate(labels))[1:]:
        behind = labels[max(since, index - _MOST_LABELS_BEHIND) : index]
        outcome = compare(table.rows[table.rows["label"].isin(behind)], rows[label])
        changes = [
            finding for finding in outcome.findings if finding.verdict in (REGRESSED, IMPROVED)
        ]
        judged = bool(outcome.points["verdict"].ne(MISSING).any()) and not outcome.undecided
        found.append(
            Step(label, changes, differences(ran_on[labels[index - 1]], ran_on[label]), judged)
        )
        since = index if changes else since
    return found
