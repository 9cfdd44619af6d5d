"""A few values that stand for a run, for ReFrame's performance log."""

import re

import pandas as pd

from hopmark.analysis.summary import axes_of, summarise
from hopmark.gate.curves import main_metrics
from hopmark.store.columns import PLACEMENT_COLUMNS


def curve_values(rows: pd.DataFrame) -> dict[str, tuple[float, str]]:
    """Each curve's time at its smallest size, or its rate at its largest, with the unit."""
    points = summarise(main_metrics(rows)).dropna(subset="median").sort_values("size_bytes")
    axes = [axis for axis in axes_of(points) if axis not in PLACEMENT_COLUMNS[1:]]
    values = {}
    for _, curve in points.groupby(["benchmark", *axes, "metric"], dropna=False):
        point = curve.iloc[0 if curve["unit"].iloc[0] == "s" else -1]
        words = [point[name] for name in ("benchmark", "metric", *axes) if pd.notna(point[name])]
        words += [f"{point['size_bytes']}B"] * bool(pd.notna(point["size_bytes"]))
        name = re.sub(
            r"\W+", "_", "simulated " * bool(point["simulated"]) + " ".join(map(str, words))
        )
        values[name] = (float(point["median"]), str(point["unit"]))
    return values
