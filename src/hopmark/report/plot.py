"""A figure with its data, and the look that all figures share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

Spec = dict[str, Any]
"""Of Vega-Lite."""

FONT = "Liberation Sans"
"""The one that vl-convert carries, so that figures come out alike on any machine."""

# Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]
COLUMN_WIDTH = 300

_CONFIG = {
    "font": FONT,
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#e6e6e6",
        "domainColor": "#444",
        "tickColor": "#444",
    },
    "legend": {
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "symbolOpacity": 1,
        "symbolStrokeWidth": 0,
        "columnPadding": 12,
        "symbolSize": 70,
        "offset": 8,
    },
    "header": {"labelFontSize": 11, "title": None, "labelPadding": 3},
}


@dataclass(frozen=True)
class Plot:
    id: str
    data: pd.DataFrame
    """Saved beside the picture, as CSV."""
    draw: Callable[[bool], Spec]
    """Told whether it is for print."""
    stamp: str = ""
    """Goes in the picture itself, since figures get copied without their captions."""
    note: str = ""
    """Ends the caption."""

    def spec(self, *, for_print: bool) -> Spec:
        spec = self.draw(for_print) | {"config": _CONFIG}
        if self.stamp:
            spec["title"] = {"text": self.stamp, "anchor": "end", "fontSize": 11, "offset": 2}
            spec["title"] |= {"fontWeight": "normal", "fontStyle": "italic", "color": "#444"}
        return spec


def with_data(chart: Any, data: pd.DataFrame) -> Spec:
    """A chart of the data named `points`. Altair would check each row against its schema."""
    rows = data.astype(object).where(data.notna(), None).to_dict("records")
    spec: Spec = chart.to_dict(validate=False)
    return spec | {"datasets": spec.get("datasets", {}) | {"points": rows}}


def stamp_of(points: pd.DataFrame) -> str:
    targets = points.loc[points["simulated"].astype(bool), "target"].unique()
    named = f": {', '.join(targets)}" * (len(targets) <= 2)
    stamps = [f"Simulated{named}"] * bool(len(targets))
    return "; ".join(stamps + ["Oversubscribed"] * bool(points["oversubscribed"].any()))
