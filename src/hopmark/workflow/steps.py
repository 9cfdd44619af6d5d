"""What the rules run: `hopmark step NAME MARKER [ARGUMENT]`. Not public.

A marker is RESULTS/work/RUN/STEP.done, so it also tells a step where everything else is. Each
step imports only what it needs, because pandas alone takes most of a second.
"""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from hopmark.build.builder import build, is_built
from hopmark.core.console import describe
from hopmark.core.errors import FAILED, HopmarkError, shown
from hopmark.core.workspace import HOPMARK, Workspace
from hopmark.plan.jobs import needs_submitting, site_of, slurm_of
from hopmark.run import batch
from hopmark.run.partition import node_states
from hopmark.run.runner import Runner
from hopmark.run.session import case_name, progress_path, relaying, run_session
from hopmark.spec.target import Target
from hopmark.store.plans import Job
from hopmark.store.results import Results
from hopmark.topology.hostlist import fold
from hopmark.workflow.verdict import note_problem

_LAST_RECORD_S = 8
"""After the time for measuring, for a job to write what it has before it is cancelled."""


def _job(marker: Path) -> Job:
    return Job.read(marker.with_suffix(".json"))


def _submit(marker: Path, shape: batch.Shape, *step: str) -> str:
    """Run a step again, this time as a Slurm job."""
    command = [*HOPMARK, "step", step[0], str(marker), *step[1:]]
    with relaying(marker) as relay:
        return batch.run_as_job(
            site_of(_job(marker)), shape, command, marker.with_suffix(".out"), relay
        )


def _require_completed(state: str, marker: Path) -> None:
    if state != batch.COMPLETED:
        log = shown(marker.with_suffix(".out"))
        raise HopmarkError(f"the Slurm job ended as {state}; see {log}. What it finished is kept.")


def _build(marker: Path, results: Results, key: str) -> None:
    job = _job(marker)
    slurm = slurm_of(job.target)
    if slurm and slurm.build_on == "compute" and needs_submitting(job):
        minutes = max(1, int(min(slurm.max_time, 3600) // 60))
        _require_completed(_submit(marker, batch.Shape(1, 1, minutes), "build", key), marker)
    else:
        variant = next(part.variant for part in job.parts if part.build == key)
        build(results, Target.thaw(job.target).variant(variant), key)


def _is_late(job: Job) -> bool:
    return time.time() >= (job.until or math.inf)


def _shape(job: Job) -> batch.Shape:
    slurm, only = slurm_of(job.target), job.plans[0].only_nodes
    assert slurm
    nodes = job.nodes
    if job.on_all_nodes or only:
        usable, absent = node_states(slurm, only)
        if not usable:
            raise HopmarkError(
                f"none of the nodes can be had: {fold(list(absent)) or 'there are none'}."
            )
        nodes = slurm.capped(len(usable)) if job.on_all_nodes else min(nodes, len(usable))
        only = usable[:nodes] if only else []
    until = job.until or math.inf
    minutes = math.ceil(min(job.minutes, (until - time.time()) / 60 + 1))
    per_node = max(part.ranks_per_node for part in job.parts)
    return batch.Shape(nodes, per_node, minutes, tuple(only), until + _LAST_RECORD_S)


def _measure(marker: Path, results: Results) -> None:
    job = _job(marker)

    def to_do() -> int:
        parts = [(p, part) for p in job.plans for part in p.parts if is_built(results, part.build)]
        return sum(len(results.unfinished(plan.id, part)) for plan, part in parts)

    if not needs_submitting(job):
        if to_do() and not _is_late(job):
            run_session(job, marker)
        return
    # A job that ran out of time is followed by another, for as long as that gets anywhere.
    while before := to_do():
        state = _submit(marker, _shape(job), "measure") if not _is_late(job) else ""
        if _is_late(job):
            return
        if state != batch.TIMEOUT or to_do() == before:
            _require_completed(state, marker)
            return


def _launch(marker: Path, results: Results, case: str) -> None:
    """Inside a ReFrame check, whose sanity test reads what this prints."""
    cases = [
        (p, part) for p in _job(marker).plans for part in p.parts if case_name(p, part) == case
    ]
    plan, parts = cases[0][0], [part for _, part in cases]
    slurm_job = os.environ.get("SLURM_JOB_ID") if slurm_of(plan.target) else None
    allocation = marker.parent.name + (f"-slurm-{slurm_job}" if slurm_job else "")
    with progress_path(marker).open("a", buffering=1, encoding="utf-8") as progress:
        runner = Runner(
            plan, results, allocation, lambda text: print(text, file=progress), _job(marker).until
        )
        runner.run([part for part in parts if is_built(results, part.build)])
    planned = sum(part.launches for part in parts)
    whole = planned - sum(len(results.unfinished(plan.id, part)) for part in parts)
    print(f"whole launches: {whole} of {planned}")


def _table(marker: Path, results: Results) -> None:
    from hopmark.table.table import refresh

    refresh(results)


def _report(marker: Path, results: Results, name: str) -> None:
    from hopmark.report import catalogue
    from hopmark.report.render import render
    from hopmark.table.table import refresh

    defined = catalogue.definitions(Workspace.around(Path.cwd()))
    for entry in catalogue.stored_entries(defined, results):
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
        note_problem(marker, getattr(error, "exit_status", FAILED), describe(error))
