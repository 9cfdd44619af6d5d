"""STREAM. Each of its four kernels is a benchmark."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hopmark.logs.sheet import CUT_OFF, INVALID, MISFIT, Column, Section, Sheet
from hopmark.logs.text import CUT
from hopmark.store.baselines import Cells
from hopmark.store.columns import FAILED, MISSING

NAME = "STREAM"
OPENING = r"STREAM version|Function +(?:Best )?Rate \(?MB/s"

_KERNELS = ("Copy", "Scale", "Add", "Triad")
_COLUMNS = [
    Column("bandwidth", "B/s", 1e6),
    *(Column(metric, "s", 1) for metric in ("time", "time_min", "time_slowest")),
]
_LINE = re.compile(
    r"(?P<banner>stream version)(?:\D*(?P<version>\d[\d.]*) )?|(?P<header>function .*rate \(?mb/s)"
    rf"|(?P<kernel>{'|'.join(_KERNELS)}):(?P<cells>.*)|array size *= *(?P<elements>\d{{1,15}})[ ,]"
    r"|number of threads \w+ *= *(?P<threads>\d{1,9})$"
    r"|(?P<valid>solution validates)|(?P<invalid>failed validation)",
    re.I,
)


@dataclass
class _Run:
    version: str = ""
    axes: Cells = field(default_factory=dict)
    rows: dict[str, list[str]] | None = None
    valid: bool | None = None


def read(section: Section) -> Iterator[Sheet]:
    runs: list[_Run] = []
    for number, line in section:
        if not (match := _LINE.match(line)):
            continue
        if match["banner"] or not runs or (match["header"] and runs[-1].rows is not None):
            runs.append(_Run(match["version"] or ""))
        run = runs[-1]
        run.axes |= {axis: int(match[axis]) for axis in ("elements", "threads") if match[axis]}
        if match["header"]:
            run.rows = {}
        elif match["kernel"] and run.rows is not None:
            if (kernel := match["kernel"].capitalize()) in run.rows:
                section.note(number, f"left out, since the table above it already has {kernel}")
            run.rows.setdefault(kernel, match["cells"].split())
        elif match["valid"] or match["invalid"]:
            run.valid = bool(match["valid"])
    return (_sheet(run, kernel) for run in runs for kernel in _KERNELS)


def _sheet(run: _Run, kernel: str) -> Sheet:
    sheet = Sheet(kernel, _COLUMNS, run.axes, run.version, checked=run.valid is not None)
    if not (cells := (run.rows or {}).get(kernel)):
        return sheet
    if run.valid is False:
        sheet.lack(None, FAILED, INVALID)
    elif len(cells) == len(_COLUMNS):
        sheet.add(None, cells)
    else:
        sheet.lack(None, MISSING, CUT_OFF if cells[-1].endswith(CUT) else MISFIT)
    return sheet
