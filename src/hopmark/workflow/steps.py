"""What the rules run: `hopmark step NAME MARKER [ARGUMENT]`. Not public.

A marker is RESULTS/work/RUN/STEP.done, so it also tells a step where everything else is. Each
step imports only what it needs, because pandas alone takes most of a second.
"""

from collections.abc import Callable
from pathlib import Path

from hopmark.core.console import describe
from hopmark.core.errors import FAILED, HopmarkError
from hopmark.core.workspace import Workspace
from hopmark.store.plans import Plan
from hopmark.store.results import Results


def _build(marker: Path, results: Results, key: str) -> None:
    from hopmark.build.cmake import build

    build(results, key)


def _measure(marker: Path, results: Results) -> None:
    from hopmark.build.cmake import is_built
    from hopmark.run.session import run_session

    job = Plan.read(marker.with_suffix(".json"))
    if is_built(results, job.build):
        run_session(job, marker)


def _launch(marker: Path, results: Results, sweep: str) -> None:
    """Inside a ReFrame check, whose sanity test reads what this prints."""
    from hopmark.run.runner import Runner
    from hopmark.run.session import progress_path

    job = Plan.read(marker.with_suffix(".json"))
    parts = [part for part in job.parts if part.sweep == sweep]
    with progress_path(marker).open("a", buffering=1, encoding="utf-8") as progress:
        Runner(job, results, marker.parent.name, lambda text: print(text, file=progress)).run(parts)
    planned = sum(part.launches for part in parts)
    whole = planned - sum(len(results.unfinished(job.id, part)) for part in parts)
    print(f"whole launches: {whole} of {planned}")


def _table(marker: Path, results: Results) -> None:
    from hopmark.table.table import refresh

    refresh(results)


def _report(marker: Path, results: Results, name: str) -> None:
    from hopmark.report import catalogue
    from hopmark.report.render import render
    from hopmark.table.table import refresh

    defined = catalogue.definitions(Workspace.around(Path.cwd()))
    for entry in catalogue.entries(defined, results.latest_runs()):
        if entry.name == name:
            state = entry.state(results)
            render(entry, refresh(results), results.reports, state)


_STEPS: dict[str, Callable[..., None]] = {
    "build": _build,
    "measure": _measure,
    "launch": _launch,
    "table": _table,
    "report": _report,
}


def run_step(name: str, marker: Path, arguments: list[str]) -> None:
    """A foreseen error is noted for the verdict, and the workflow goes on."""
    marker = marker.absolute()
    try:
        _STEPS[name](marker, Results(marker.parents[2]), *arguments)
    except (HopmarkError, OSError) as error:
        from hopmark.workflow.verdict import note_problem

        note_problem(marker, getattr(error, "exit_status", FAILED), describe(error))
