"""Measured points beside the same points on a twin."""

from typing import Any

import pandas as pd

from hopmark.analysis.summary import axes_of, summarise
from hopmark.gate.curves import main_metrics
from hopmark.store.columns import PLACEMENT_COLUMNS
from hopmark.twin.evidence import DEFAULT_WINDOW

_REPEATABLE = ("latency", "bandwidth", "bibandwidth")


def study_of_logs(rows: pd.DataFrame) -> dict[str, Any]:
    """What repeats the rows from `as_ours` that came from logs."""
    rows = rows[rows["from_log"] & rows["benchmark"].isin(_REPEATABLE) & rows["size_bytes"].notna()]
    keys = [
        rows["benchmark"],
        rows["placement"],
        rows["window"].astype(float).fillna(DEFAULT_WINDOW),
    ]
    sweeps = []
    for _, some in rows.groupby(keys):
        first = some.iloc[0]
        sweep = {"benchmark": first["benchmark"], "pairs": first["placement"]}
        sweep |= {"window": int(first["window"])} if pd.notna(first["window"]) else {}
        sweeps.append(sweep | {"size": sorted(map(int, some["size_bytes"].unique()))})
    return {"title": "The points of some logs", "sweeps": sweeps}


def side_by_side(measured: pd.DataFrame, simulated: pd.DataFrame) -> pd.DataFrame:
    """Points, twice over, with the `error` of the simulated median. The first is from `as_ours`."""
    theirs = summarise(main_metrics(simulated)).dropna(subset="median")
    ours = summarise(measured.drop(columns="from_log"))
    # A log leaves out the settings that are the usual ones.
    axes = [a for a in axes_of(theirs) if a in ours and a not in PLACEMENT_COLUMNS[1:]]
    on = ["benchmark", "size_bytes", "metric"]
    both = ours.reset_index().merge(theirs.reset_index(), on=on, suffixes=("", "_twin"))
    for axis in axes:
        alike = both[axis].astype("string") == both[f"{axis}_twin"].astype("string")
        numbers = pd.to_numeric(both[axis], errors="coerce") == pd.to_numeric(
            both[f"{axis}_twin"], errors="coerce"
        )
        both = both[both[axis].isna() | alike.fillna(False) | numbers.fillna(False)]
    both = both.drop_duplicates("index")
    error = (both["median_twin"] / both["median"] - 1).to_numpy()
    twin = theirs.loc[both["index_twin"]].assign(error=error)
    statistics = ["target", "simulated", "median", "low", "high", "launches", "planned"]
    real = twin.assign(**{name: both[name].to_numpy() for name in statistics})
    return pd.concat([real.assign(side="measured"), twin.assign(side="twin")], ignore_index=True)


def errors(points: pd.DataFrame) -> pd.DataFrame:
    """For each benchmark: its points, and the median and the largest of their absolute errors."""
    twin = points[points["side"] == "twin"]
    return twin["error"].abs().groupby(twin["benchmark"]).agg(["size", "median", "max"])
