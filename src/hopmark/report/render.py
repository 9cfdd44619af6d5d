"""Writing a report's folder."""

import json
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import typst
import vl_convert

from hopmark.core.errors import BadValueError
from hopmark.core.files import replacing_folder
from hopmark.report.catalogue import SUMMARY, TEMPLATES, Entry
from hopmark.report.claims import claims_file
from hopmark.report.compose import Composition
from hopmark.report.document import Paper
from hopmark.report.html import data_url, page
from hopmark.report.plot import FONT, Plot
from hopmark.table.csv import to_csv
from hopmark.table.table import Table

_PNG_SCALE = 3
_PAPER_FONT = "Libertinus Serif"
"""Typst carries it, so the PDF comes out alike on any machine."""


def render(entry: Entry, table: Table, reports: Path, state: str) -> None:
    table = table.of(entry.runs)
    try:
        made = Composition(entry.definition.report if entry.definition else None, table)
    except BadValueError as error:
        if entry.definition is None:
            raise
        raise entry.definition.document.error(str(error), error.location) from None
    files, tally = made.annexes.files, Counter[str]()
    if made.verdicts:
        claims = claims_file(made.verdicts, table)
        files, tally = (
            files | {"claims.csv": to_csv(claims)},
            Counter(claims["role"] + ":" + claims["verdict"]),
        )
    said = {"state": state, "claims": tally, "failures": made.annexes.failures}
    write_report(made.paper, made.plots, reports / entry.name, files, said)


def write_report(
    paper: Paper,
    plots: list[Plot],
    path: Path,
    files: Mapping[str, str] = {},
    said: Mapping[str, object] = {},
) -> None:
    """The folder replaces its earlier one only once it is whole. `said` goes in its summary."""
    with replacing_folder(path) as folder:
        svgs = _write_figures(plots, folder / "figures")
        for name, text in files.items():
            _write(folder / name, text)
        html = page(
            "report.html.j2",
            paper=paper,
            charts={plot.id: plot.spec(for_print=False) for plot in plots},
            images={name: data_url(svg) for name, svg in svgs.items()},
            files=list(files),
            vega=_vega().replace("</script", "<\\/script"),
        )
        _write(folder / "index.html", html)
        (folder / "report.pdf").write_bytes(_pdf(paper, svgs))
        summary = {
            "title": paper.title,
            "byline": paper.byline,
            "notices": paper.notices,
            "thumbnail": next((f"figures/{name}.svg" for name in svgs), None),
            "claims": {},
            **said,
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
        name = plot.id
        svgs[name] = vl_convert.vegalite_to_svg(plot.spec(for_print=True), allowed_base_urls=[])
        _write(folder / f"{name}.svg", svgs[name])
        _write(folder / f"{name}.csv", to_csv(plot.data))
        (folder / f"{name}.png").write_bytes(vl_convert.svg_to_png(svgs[name], scale=_PNG_SCALE))
    return svgs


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
