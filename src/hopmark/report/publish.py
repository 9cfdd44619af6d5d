"""Rendering reports outside the workflow."""

from pathlib import Path

from hopmark.core.errors import InputError
from hopmark.core.workspace import Workspace
from hopmark.report import catalogue
from hopmark.report.html import write_index
from hopmark.report.render import render
from hopmark.store.plans import RunId
from hopmark.store.results import Results
from hopmark.table.table import refresh


def publish(
    workspace: Workspace, results: Results, chosen: list[RunId], folder: Path, by_label: bool
) -> Path:
    """Render the reports that show any of the chosen runs, and return the front page."""
    runs = results.latest_runs(after=chosen if by_label else [])
    plans = [results.plan(run) for run in runs if results.plan_path(run).exists()]
    entries = catalogue.entries(catalogue.checked_definitions(workspace, plans), runs)
    wanted = [entry for entry in entries if set(entry.runs) & set(chosen)]
    for entry in wanted:
        path = folder / entry.name
        if folder != results.reports and path.exists() and not (path / catalogue.SUMMARY).exists():
            raise InputError(
                "this is no report, and would be replaced. Choose another --output.", path
            )
    states = [entry.state(results) for entry in wanted]
    table = refresh(results)
    for entry, state in zip(wanted, states, strict=True):
        render(entry, table, folder, state)
    return write_index(entries, folder)
