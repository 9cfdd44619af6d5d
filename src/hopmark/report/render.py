"""Writing a report's folder."""

import json
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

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
from hopmark.table.csv import to_csv
from hopmark.table.table import Table

_PNG_SCALE = 3
_PAPER_FONT = "Libertinus Serif"
"""Typst carries it, so the PDF comes out alike on any machine."""


def render(entry: Entry, table: Table, reports: Path, state: str) -> None:
    """The folder replaces the report's earlier one only once it is whole."""
    try:
        made = Composition(
            entry.definition.report if entry.definition else None, table.of(entry.runs)
        )
    except BadValueError as error:
        if entry.definition is None:
            raise
        raise entry.definition.document.error(str(error), error.location) from None
    paper = made.paper()

    with replacing_folder(reports / entry.name) as folder:
        svgs = _write_figures(made, folder / "figures")
        if made.verdicts:
            _write(folder / "claims.csv", to_csv(_claims(made, table.of(entry.runs))))
        html = page(
            "report.html.j2",
            paper=paper,
            images={name: data_url(svg) for name, svg in svgs.items()},
            has_claims=bool(made.verdicts),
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
            "claims": Counter(f"{v.claim.role}:{v.verdict}" for v in made.verdicts),
        }
        _write(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")


def _vega() -> str:
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


def _write_figures(made: Composition, folder: Path) -> dict[str, str]:
    folder.mkdir()
    svgs = {}
    for figure in made.drawn():
        points = made.curves[figure.id]
        svg = vl_convert.vegalite_to_svg(
            chart(figure, points, for_print=True), allowed_base_urls=[]
        )
        _write(folder / f"{figure.id}.svg", svg)
        _write(folder / f"{figure.id}.csv", to_csv(points.dropna(axis="columns", how="all")))
        (folder / f"{figure.id}.png").write_bytes(vl_convert.svg_to_png(svg, scale=_PNG_SCALE))
        svgs[figure.id] = svg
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
        _write(root / "paper.json", json.dumps(asdict(paper) | {"charts": None}))
        for figure, svg in svgs.items():
            _write(root / f"{figure}.svg", svg.replace(f'"{FONT}"', f'"{_PAPER_FONT}"'))
        pdf = typst.compile(str(root / "report.typ"), root=name, ignore_system_fonts=True)
    assert isinstance(pdf, bytes)
    return pdf
