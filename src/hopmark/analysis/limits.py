"""Verdicts on absolute limits."""

from dataclasses import dataclass

from hopmark.analysis.summary import select, summarise
from hopmark.core.units import counted, format_range
from hopmark.spec.limits import Limit
from hopmark.store.columns import NOT_RUN
from hopmark.table.table import Table

MET, NOT_MET, NOT_JUDGED = "met", "not met", "not judged"


@dataclass(frozen=True)
class Ruling:
    limit: Limit
    obtained: str
    verdict: str

    def __str__(self) -> str:
        return f"limit {self.verdict}: {self.limit}; {self.obtained}"


def rulings(table: Table) -> list[Ruling]:
    """A limit that selects no point, or one without a result, is not met by default."""
    found = []
    for run in (run for run in table.runs if run.limits):
        rows = table.of([run.id]).rows
        points = summarise(rows[rows["status"] != NOT_RUN])
        for limit in map(Limit.model_validate, run.limits):
            named: dict[str, list[int | str]] = {
                "benchmark": [limit.benchmark],
                "metric": [limit.metric],
            }
            chosen = select(points, limit.where | named)["median"]
            values = chosen.dropna().tolist()
            failing = sum(not limit.passes(value) for value in values)
            words = [format_range(min(values), max(values), limit.bound[1])] if values else []
            words += [f"{failing} of {counted(len(values), 'point')} beyond it"] * bool(failing)
            if lacking := len(chosen) - len(values) or not values:
                words.append(
                    f"no result for {counted(lacking, 'point')}" if values else "no result"
                )
            verdict = NOT_MET if failing else NOT_JUDGED if lacking else MET
            found.append(Ruling(limit, ", ".join(words), verdict))
    return found
