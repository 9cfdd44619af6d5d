"""What a tool's reader is given, and the tables that it fills."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hopmark.logs.text import CUT
from hopmark.store.baselines import Cells
from hopmark.store.columns import FAILED, MISSING, NOT_RUN
from hopmark.store.imports import Gap

CUT_OFF = "the log ends inside this row"
MISFIT = "the row does not fit the table's header"
INVALID = "the benchmark's own validation failed"

_DECIMAL_COMMA = re.compile(r"\d+,(?:\d\d?|\d{4,})")


@dataclass(frozen=True)
class Section:
    """A stretch of a log that one tool wrote, with whatever else got between its lines."""

    path: Path
    lines: list[str]
    numbers: Sequence[int]
    notes: list[str]

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """The lines that are not empty, stripped and with their numbers."""
        stripped = zip(self.numbers, map(str.strip, self.lines), strict=True)
        return (pair for pair in stripped if pair[1])

    def note(self, line: int, text: str) -> None:
        self.notes.append(f"line {line}: {text}")


class Column(NamedTuple):
    metric: str
    unit: str
    factor: float
    optional: bool = False
    """A part of a time, which is printed as zero if the run had no such part."""


def microseconds(metric: str) -> Column:
    return Column(metric, "s", 1e-6)


@dataclass
class Sheet:
    """One table of a log. Each value in it is either a measurement or has a gap that says why."""

    benchmark: str
    columns: Sequence[Column | None]
    """By cell of a row, after the size. None for a cell that is no time or rate."""

    axes: Cells = field(default_factory=dict)
    version: str = ""
    measured_at: str = ""
    checked: bool = False
    sizes: list[int | None] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.values: dict[str, list[float | None]] = {}
        self._kept: list[tuple[int, Column, list[float | None]]] = []
        for index, column in enumerate(self.columns):
            if column and column.metric not in self.values:
                self._kept.append((index, column, self.values.setdefault(column.metric, [])))

    @property
    def units(self) -> dict[str, str]:
        return {column.metric: column.unit for _, column, _ in self._kept}

    def add(self, size: int | None, cells: Sequence[str]) -> None:
        """There is a cell for each column."""
        self.sizes.append(size)
        for index, column, values in self._kept:
            value = number(cells[index]) * column.factor
            if 0 < value < math.inf or (value == 0 == size and column.unit == "B/s"):
                # Rounded, or 0.97 us would become 9.699999999999999e-07 s.
                values.append(float(f"{value:.12g}"))
            else:
                values.append(None)
                self._gap(len(values) - 1, column.metric, *_trouble(cells[index], column))

    def lack(self, size: int | None, status: str, reason: str) -> None:
        """Add a row without values."""
        self.sizes.append(size)
        for metric, values in self.values.items():
            values.append(None)
            self._gap(len(values) - 1, metric, status, reason)

    def void(self, status: str, reason: str, metric: str | None = None) -> None:
        """Take back the values so far, of one metric or of all."""
        for name in [metric] if metric else self.values:
            for row, value in enumerate(self.values[name]):
                if value is not None:
                    self.values[name][row] = None
                    self._gap(row, name, status, reason)

    def _gap(self, row: int, metric: str, status: str, reason: str) -> None:
        self.gaps.append(Gap(row=row, metric=metric, status=status, reason=reason))


def number(cell: str) -> float:
    """NaN if it is none."""
    try:
        return float(cell)
    except ValueError:
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell) else math.nan


def is_count(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 16


def _trouble(cell: str, column: Column) -> tuple[str, str]:
    if cell.endswith(CUT):
        return MISSING, CUT_OFF
    if cell.lower() in ("", "none", "null", "n/a"):
        return MISSING, "the log gives no value"
    if number(cell) == 0:
        return NOT_RUN if column.optional else MISSING, "too small for the digits that the log has"
    return FAILED, f"the log has {cell[:40]!r}, which is no measurement"
