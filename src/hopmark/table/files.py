"""Files that a user names, as imports: logs, tables, and folders of them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from hopmark.core.errors import InputError, shown
from hopmark.logs.axes import axis_name
from hopmark.logs.reading import Log, read_log
from hopmark.logs.text import decode
from hopmark.logs.tools import TOOLS
from hopmark.store.columns import CORE_COLUMNS, OK, PLACEMENT_COLUMNS
from hopmark.store.imports import IMPORTED, Gap, Import, LogTable, Origin
from hopmark.store.plans import RunId
from hopmark.table.foreign import is_table, read_bytes, read_table
from hopmark.table.imported import ImportedRows
from hopmark.table.table import Table, axis_columns, table_of

_TABLE = "table"
"""Stands for the tool of a CSV or Parquet file."""

_KEPT_DETAILS = ("simulated", "deterministic", "oversubscribed", "better")
_NOTHING = "no results of a known benchmark were recognised in it"
_EXPECTED = (
    f"Hopmark reads the output of {', '.join(sorted((t.NAME for t in TOOLS), key=str.lower))}, "
    f"with its title lines, and CSV with the columns {', '.join(CORE_COLUMNS)}."
)
_DEFAULT_RUN = RunId(IMPORTED, "default", IMPORTED)


def table_of_imports(imports: list[Import], run: RunId = _DEFAULT_RUN) -> Table:
    """As it would be once they were stored."""
    return table_of([ImportedRows(run, [(found.origin.name, found) for found in imports])])


def read_imports(
    paths: Iterable[Path], warn: Callable[[str], None], results: Path | None = None
) -> list[Import]:
    """The files in `results` are Hopmark's own, and are passed over."""
    imports: dict[str, Import] = {}
    for path in paths:
        read = _read_folder(path, warn, results) if path.is_dir() else {path: _read(path)}
        if not any(read.values()):
            raise InputError(f"{_NOTHING}. {_EXPECTED}", path)
        for file, found in read.items():
            if found is None:
                notes = [f"left out, since {_NOTHING}"]
            elif (first := imports.setdefault(found.origin.key, found)) is not found:
                notes = [f"left out, since it is a copy of {first.origin.name}"]
            else:
                notes = found.origin.notes
            for note in notes:
                warn(f"{shown(file)}: {note}")
    return list(imports.values())


def _read_folder(
    folder: Path, warn: Callable[[str], None], results: Path | None
) -> dict[Path, Import | None]:
    """It may hold anything besides logs, so one file that cannot be read stops nothing."""
    own, read = results and results.resolve(), {}
    for file in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.is_file() and not hidden and own not in file.resolve().parents:
            try:
                read[file] = _read(file)
            except InputError as error:
                warn(f"{error} The file is left out.")
    return read


def _read(path: Path) -> Import | None:
    content = read_bytes(path)
    if is_table(content):
        log = Log(list(_tables(read_table(path, content), path)), {_TABLE: []}, [])
    else:
        log = read_log(decode(content), path)
    origin = Origin(
        name=os.fsencode(path.name).decode(errors="replace"),
        sha256=hashlib.sha256(content).hexdigest(),
        imported_at=datetime.now(UTC),
        versions=log.versions,
        notes=log.notes,
    )
    return Import(origin=origin, tables=log.tables) if log.tables else None


def _tables(rows: pd.DataFrame, path: Path) -> Iterator[LogTable]:
    """A table of any origin, in the form that logs are stored in."""
    for name in ("target", "label"):
        if rows[name].nunique() > 1:
            raise InputError(f"it has several {name}s, which would be pooled. Keep one.", path)
    own = [name for name in axis_columns(rows) if name not in PLACEMENT_COLUMNS]
    rows = rows.rename(columns={name: axis_name(name) for name in own})
    point = ["benchmark", *axis_columns(rows), "metric"]
    rows["launch"] = rows["launch"].fillna(1)
    if rows.duplicated([*point, "size_bytes", "launch"]).any():
        rows["launch"] = rows.groupby([*point, "size_bytes"], dropna=False).cumcount() + 1
    shared = [*axis_columns(rows), *_KEPT_DETAILS, "measured_at"]
    for _, group in rows.groupby(["benchmark", "metric", *shared], dropna=False, sort=False):
        cells = group.astype(object).where(group.notna(), None).to_dict("list")
        metric, units = cells["metric"][0], group["unit"][group["status"] == OK].unique()
        if len(units) > 1:
            raise InputError(f"{metric} is in both {' and '.join(units)}. Name them apart.", path)
        statuses = enumerate(zip(cells["status"], cells["reason"], strict=True))
        yield LogTable(
            tool=_TABLE,
            benchmark=cells["benchmark"][0],
            cells={name: cells[name][0] for name in shared if cells[name][0] is not None},
            launches=cells["launch"],
            sizes=cells["size_bytes"],
            units={metric: units[0] if len(units) else cells["unit"][0] or ""},
            values={metric: cells["value"]},
            gaps=[
                Gap(row=row, metric=metric, status=status, reason=reason or "as the table says")
                for row, (status, reason) in statuses
                if status != OK
            ],
        )
