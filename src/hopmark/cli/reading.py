"""Commands that read stored results and measure nothing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hopmark import load_table
from hopmark.cli import options
from hopmark.core.errors import shown


def export(
    target: options.Target = None,
    study: options.Study = None,
    label: options.Label = None,
    results: options.ResultsFolder = None,
) -> None:
    """Print the table as CSV."""
    from hopmark.table.csv import to_csv

    folder = options.request(results=results).results
    sys.stdout.write(to_csv(load_table(folder, target=target, study=study, label=label)))


def report(
    target: options.Target = None,
    study: options.Study = None,
    label: options.Label = None,
    results: options.ResultsFolder = None,
    output: Annotated[Path | None, typer.Option(help="[default: results/reports]")] = None,
) -> None:
    """Render reports from stored results. Without --label, each study's latest."""
    from hopmark.report.publish import publish
    from hopmark.store.results import Results
    from hopmark.table.select import select_runs

    request = options.request(results=results)
    stored = Results(request.results)
    chosen = select_runs(stored, target, study, label)
    index = publish(
        request.workspace, stored, chosen, output or stored.reports, by_label=bool(label)
    )
    print(shown(index))
