"""Writing a report's folder."""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import typst
import vl_convert

from hopmark.core.errors import BadValueError
from hopmark.core.files import replacing_folder
from hopmark.report.catalogue import SUMMARY, TEMPLATES, Entry
from hopmark.report.chart import FONT, chart
from hopmark.report.compose import Composition
from hopmark.report.document import Paper
from hopmark.report.html import data_url, page
from hopmark.spec.report import Figure
from hopmark.table.csv import to_csv
from hopmark.table.table import Table

_PNG_SCALE = 3
_PAPER_FONT = "Libertinus Serif"
"""Typst carries it, so the PDF comes out alike on any machine."""


@dataclass(frozen=True)
class Plot:
    figure: Figure
    points: pd.DataFrame
    marked: Sequence[str] = ()
    """Places on the x axis that get a line."""

    def chart(self, *, for_print: bool) -> dict[str, Any]:
        return chart(self.figure, self.points, self.marked, for_print=for_print)


def render(entry: Entry, table: Table, reports: Path, state: str) -> None:
    table = table.of(entry.runs)
    try:
        made = Composition(entry.definition.report if entry.definition else None, table)
    except BadValueError as error:
        if entry.definition is None:
            raise
        raise entry.definition.document.error(str(error), error.location) from None
    plots = [Plot(figure, made.curves[figure.id]) for figure in made.drawn()]
    claims = _claims(made, table) if made.verdicts else None
    write_report(made.paper(), plots, reports / entry.name, claims, state)


def write_report(
    paper: Paper, plots: list[Plot], path: Path, claims: pd.DataFrame | None = None, state: str = ""
) -> None:
    """The folder replaces the report's earlier one only once it is whole."""
    with replacing_folder(path) as folder:
        svgs = _write_figures(plots, folder / "figures")
        if claims is not None:
            _write(folder / "claims.csv", to_csv(claims))
        html = page(
            "report.html.j2",
            paper=paper,
            charts={plot.figure.id: plot.chart(for_print=False) for plot in plots},
            images={name: data_url(svg) for name, svg in svgs.items()},
            has_claims=claims is not None,
            vega=_vega().replace("</script", "<\\/script"),
        )
        _write(folder / "index.html", html)
        (folder / "report.pdf").write_bytes(_pdf(paper, svgs))
        summary = {
            "state": state,
            "title": paper.title,
            "byline": paper.byline,
            "notices": paper.notices,
            "thumbnail": next((f"figures/{name}.svg" for name in svgs), None),
            "claims": {} if claims is None else Counter(claims["role"] + ":" + claims["verdict"]),
        }
        _write(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")


def _vega() -> str:
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


def _write_figures(plots: list[Plot], folder: Path) -> dict[str, str]:
    folder.mkdir()
    svgs = {}
    for plot in plots:
        name = plot.figure.id
        svgs[name] = vl_convert.vegalite_to_svg(plot.chart(for_print=True), allowed_base_urls=[])
        _write(folder / f"{name}.svg", svgs[name])
        _write(folder / f"{name}.csv", to_csv(plot.points.dropna(axis="columns", how="all")))
        (folder / f"{name}.png").write_bytes(vl_convert.svg_to_png(svgs[name], scale=_PNG_SCALE))
    return svgs


def _claims(made: Composition, table: Table) -> pd.DataFrame:
    target = table.runs[0].target
    return pd.DataFrame(
        {
            "id": verdict.claim.id,
            "role": verdict.claim.role,
            "published": "; ".join(f"{f.what}: {f.published}" for f in verdict.findings),
            "obtained": "; ".join(finding.obtained for finding in verdict.findings),
            "verdict": verdict.verdict,
            "target": target.name,
            "simulated": target.simulated,
        }
        for verdict in made.verdicts
    )


def _pdf(paper: Paper, svgs: dict[str, str]) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "report.typ").write_bytes((TEMPLATES / "report.typ").read_bytes())
        _write(root / "paper.json", json.dumps(asdict(paper)))
        for figure, svg in svgs.items():
            _write(root / f"{figure}.svg", svg.replace(f'"{FONT}"', f'"{_PAPER_FONT}"'))
        pdf = typst.compile(str(root / "report.typ"), root=name, ignore_system_fonts=True)
    assert isinstance(pdf, bytes)
    return pdf
