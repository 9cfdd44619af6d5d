"""A CSV or Parquet table, in the form that logs are stored in."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hopmark.core.errors import InputError
from hopmark.logs.axes import axis_name
from hopmark.store.columns import OK, PLACEMENT_COLUMNS
from hopmark.store.imports import Gap, LogTable
from hopmark.table.table import axis_columns

TOOL = "table"
_KEPT_DETAILS = ("simulated", "deterministic", "oversubscribed", "better", "measured_at")


def as_log_tables(rows: pd.DataFrame, path: Path) -> Iterator[LogTable]:
    for name in ("target", "label"):
        if rows[name].nunique() > 1:
            raise InputError(f"it has several {name}s, which would be pooled. Keep one.", path)
    own = [name for name in axis_columns(rows) if name not in PLACEMENT_COLUMNS]
    rows = rows.rename(columns={name: axis_name(name) for name in own})
    point = ["benchmark", *axis_columns(rows), "metric"]
    rows["launch"] = rows["launch"].fillna(1)
    if rows.duplicated([*point, "size_bytes", "launch"]).any():
        rows["launch"] = rows.groupby([*point, "size_bytes"], dropna=False).cumcount() + 1
    shared = [*axis_columns(rows), *_KEPT_DETAILS]
    for _, group in rows.groupby(["benchmark", "metric", *shared], dropna=False, sort=False):
        cells = group.astype(object).where(group.notna(), None).to_dict("list")
        metric, units = cells["metric"][0], group["unit"][group["status"] == OK].unique()
        if len(units) > 1:
            raise InputError(f"{metric} is in both {' and '.join(units)}. Name them apart.", path)
        statuses = enumerate(zip(cells["status"], cells["reason"], strict=True))
        yield LogTable(
            tool=TOOL,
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
