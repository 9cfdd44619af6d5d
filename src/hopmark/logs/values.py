"""A table's cells as numbers. Each is either a measurement or has a gap that says why not."""

import math
from functools import cache, lru_cache

from hopmark.logs.sheet import Absent, Column, Sheet, misfit, number
from hopmark.logs.text import CUT
from hopmark.store.columns import FAILED, MISSING, NOT_RUN
from hopmark.store.imports import Gap


def values_of(sheet: Sheet, index: int, column: Column, gaps: list[Gap]) -> list[float | None]:
    """In base units. Adds a gap for each None."""
    exponent, factor = _as_exponent(column.factor)
    unusable = sheet.unusable.get(column.metric)
    values: list[float | None] = []
    for row in sheet.rows:
        try:
            value = 0 if unusable or type(row) is Absent else float(row[index] + exponent) * factor
        except ValueError:
            value = float(f"{number(row[index]) * column.factor:.12g}")
        if 0 < value < math.inf:
            values.append(value)
            continue
        empty = sheet.sizes[len(values)] == 0
        absent = row if isinstance(row, Absent) else unusable or _trouble(row[index], column, empty)
        if absent:
            status, reason = absent
            gaps.append(Gap(row=len(values), metric=column.metric, status=status, reason=reason))
        values.append(None if absent else 0.0)
    return values


@cache
def _as_exponent(factor: float) -> tuple[str, float]:
    """A power of ten is applied as text, or 0.97 us would become 9.699999999999999e-07 s."""
    exponent = f"e{round(math.log10(factor))}"
    return (exponent, 1) if float(f"1{exponent}") == factor else ("", factor)


@lru_cache(maxsize=256)
def _trouble(cell: str, column: Column, empty: bool) -> Absent | None:
    """None for the one zero that is a result: the rate of an empty message."""
    if number(cell) == 0:
        status = NOT_RUN if column.optional else MISSING
        return (
            None
            if empty and column.unit == "B/s"
            else Absent(status, "too small for the log's digits")
        )
    if cell.endswith(CUT):
        return misfit(cell)
    if cell.lower() in ("", "none", "null", "n/a"):
        return Absent(MISSING, "the log gives no value")
    return Absent(FAILED, f"the log has {cell[:40]!r}, which is no measurement")
