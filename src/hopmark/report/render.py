"""Writing a report's folder."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from hopmark.analysis.summary import select
from hopmark.core.errors import BadValueError
from hopmark.core.files import replacing_folder
from hopmark.report import latex
from hopmark.report.artifact import artifact_description
from hopmark.report.catalogue import SUMMARY, Entry
from hopmark.report.claims import claims_file
from hopmark.report.compose import Composition
from hopmark.report.document import Paper
from hopmark.report.figures import write_figures
from hopmark.report.lineage import Lineage, lineages, with_lineages
from hopmark.report.page import report_page
from hopmark.report.plot import Plot
from hopmark.report.prose import unbroken
from hopmark.report.typesetting import typesetting
from hopmark.table.csv import to_csv
from hopmark.table.table import Table


def render(entry: Entry, table: Table, reports: Path, state: str) -> None:
    table = table.of(entry.runs)
    try:
        made = Composition(entry.definition.report if entry.definition else None, table)
    except BadValueError as error:
        if entry.definition is None:
            raise
        raise entry.definition.document.error(str(error), error.location) from None
    traced = lineages(made.plots, table, (figure for _, figure in made.report.figures()))
    numbers = {name: unbroken(str(value)) for name, value in made.numbers.items()}
    files = made.annexes.files | {
        "latex/numbers.tex": latex.numbers_file(entry.name, numbers, _simulated(made, table)),
        "latex/artifact.tex": artifact_description(made.paper, table, traced),
    }
    if made.verdicts:
        files = {"claims.csv": to_csv(claims_file(made.verdicts, table))} | files
    said = {
        "state": state,
        "claims": Counter(f"{v.claim.role}:{v.verdict}" for v in made.verdicts),
        "verdicts": [[v.claim.id, v.claim.role, v.verdict] for v in made.verdicts],
        "failures": made.annexes.failures,
    }
    write_report(made.paper, made.plots, reports / entry.name, files, said, traced)


def _simulated(made: Composition, table: Table) -> set[str]:
    """The numbers that rest on a simulation. In doubt, one does."""
    rows = table.rows
    if not rows["simulated"].any() or rows["simulated"].all():
        return set(made.numbers) if rows["simulated"].any() else set()
    real = set()
    for name, number in made.report.numbers.items():
        sides = [select(rows, where) for where in (number.where, number.where | number.against)]
        if all(len(side) and not side["simulated"].any() for side in sides):
            real.add(name)
    return set(made.numbers) - real


def write_report(
    paper: Paper,
    plots: list[Plot],
    path: Path,
    files: Mapping[str, str] = {},
    said: Mapping[str, object] = {},
    traced: Mapping[str, Lineage] = {},
) -> None:
    """The folder replaces its earlier one only once it is whole. `said` goes in its summary."""
    paper = with_lineages(paper, traced)
    note = " ".join(notice for notice in paper.notices if "simulated" in notice)
    tables = {f"latex/{name}": text for name, text in latex.table_files(paper, note).items()}
    with replacing_folder(path) as folder, typesetting() as typesetter:
        svgs = write_figures(plots, traced, folder / "figures", typesetter)
        summary = {
            "title": paper.title,
            "byline": paper.byline,
            "notices": paper.notices,
            "thumbnail": next((f"figures/{name}.svg" for name in svgs), None),
            "claims": {},
            **said,
        }
        written = {
            "index.html": report_page(paper, plots, svgs, traced, list(files)),
            SUMMARY: json.dumps(summary, indent=2) + "\n",
        }
        (folder / "latex").mkdir()
        for name, text in {**files, **tables, **written}.items():
            (folder / name).write_bytes(text.encode())
        (folder / "report.pdf").write_bytes(typesetter.paper(paper))
