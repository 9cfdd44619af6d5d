"""The command that takes in the logs of other benchmarks."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from hopmark.cli import options
from hopmark.core.console import say
from hopmark.core.errors import InputError


def import_logs(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Logs, tables or folders of them.")
    ],
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the table as CSV, and store nothing.")
    ] = False,
    target: Annotated[str, typer.Option(help="A name for the machine that they are of.")] = (
        "imported"
    ),
    label: options.Label = None,
    results: options.ResultsFolder = None,
) -> None:
    """Store the logs of OSU, IMB, HPCC, STREAM, NetPIPE, nccl-tests or ReFrame, or a CSV."""
    from hopmark.core.units import counted
    from hopmark.core.workspace import name_in
    from hopmark.spec.base import checked_name
    from hopmark.store.imports import IMPORTED
    from hopmark.store.plans import RunId
    from hopmark.store.results import Results
    from hopmark.table.csv import to_csv
    from hopmark.table.files import read_imports, table_of_imports

    request = options.request(label=label, results=results)
    try:
        run = RunId(checked_name(name_in(target)), request.label, IMPORTED)
    except ValueError as error:
        raise InputError(f"--target: {error}") from None
    imports = read_imports(files, lambda text: say(f"warning: {text}"), request.results)
    tables = [table for found in imports for table in found.tables]
    gaps = Counter(gap.status for table in tables for gap in table.gaps)
    if gaps:
        listed = ", ".join(f"{count:,} {status}" for status, count in gaps.items())
        say(f"warning: values without a result: {listed}; the column 'reason' says why")
    if only_print:
        sys.stdout.write(to_csv(table_of_imports(imports, run).rows))
        return

    stored = Results(request.results)
    new = sum(stored.save_import(run, found) for found in imports)
    values = sum(len(table.sizes) * len(table.units) for table in tables) - gaps.total()
    benchmarks = counted(len({table.benchmark for table in tables}), "benchmark")
    say(
        f"{run.target}, label {run.label}: {counted(values, 'value')} of {benchmarks}; "
        f"{counted(new, 'file')} stored"
        + f", {len(imports) - new:,} already there"
        * (new < len(imports))
    )
