"""The in-job runner: it measures the unfinished launches of a job, and writes a record of each."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from datetime import UTC, datetime

from hopmark import __version__
from hopmark.build.cmake import describe_build
from hopmark.core.errors import HopmarkError, shown
from hopmark.core.units import counted, format_duration
from hopmark.plan.resources import allocation_of
from hopmark.run.company import Owners, turn_at_the_cores
from hopmark.run.launch import Launch
from hopmark.run.launcher import Launcher
from hopmark.run.local import LocalLauncher
from hopmark.run.provenance import stack_changes
from hopmark.run.simulated import SimulatedLauncher
from hopmark.spec.machine import Machine
from hopmark.spec.target import Target
from hopmark.store.columns import OK, TIMED_OUT
from hopmark.store.plans import Part, Plan
from hopmark.store.records import Provenance, Record
from hopmark.store.results import Results, is_final, outcomes

_HANGS_TOLERATED = 2
"""Of one point in one job. Later launches pass it over, and the next run tries again."""

_QUIET_S = 5
"""Between two lines of progress."""


class Runner:
    def __init__(
        self, job: Plan, results: Results, allocation_id: str, tell: Callable[[str], None]
    ) -> None:
        self._job, self._results, self._allocation_id = job, results, allocation_id
        self._listener = tell
        self._told_at = time.monotonic()
        self._owners = Owners()
        self._hangs: Counter[tuple[str, int]] = Counter()
        self._label_stack: Provenance | None = None

        target = Target.thaw(job.target)
        self._allocation = allocation_of(target, job.oversubscribe)
        self._launcher: Launcher
        if isinstance(target.definition, Machine):
            assert self._allocation.topology
            self._launcher = SimulatedLauncher(target.definition, self._allocation.topology)
        else:
            self._launcher = LocalLauncher(target.definition)

    def run(self, parts: list[Part]) -> None:
        """Parts take turns, so that a slow spell of the machine is spread over all of them."""
        with nullcontext() if self._job.target.simulated else turn_at_the_cores(self._waiting):
            todo = [
                (n, part) for part in parts for n in self._results.unfinished(self._job.id, part)
            ]
            todo.sort(key=lambda launch: launch[0])
            started = time.monotonic()
            for done, (number, part) in enumerate(todo, start=1):
                self._launch(part, number)
                spent_s = time.monotonic() - started
                news = f"{part.sweep}: {done} of {counted(len(todo), 'launch')}"
                if done == len(todo):
                    self._tell(f"{news} in {format_duration(spent_s)}")
                else:
                    left = format_duration(spent_s / done * (len(todo) - done))
                    self._now_and_then(f"{news}, about {left} to go")

    def _tell(self, text: str) -> None:
        self._listener(f"{self._job.study} on {self._job.target.name}: {text}")

    def _waiting(self) -> None:
        self._now_and_then("waiting for another run to finish measuring on this machine")

    def _now_and_then(self, text: str, quiet_s: float = _QUIET_S) -> None:
        self._owners.check()
        if time.monotonic() - self._told_at > quiet_s:
            self._told_at = time.monotonic()
            self._tell(text)

    def _launch(self, part: Part, number: int) -> None:
        job = self._job
        earlier = self._results.attempts(job.id, part).get(number, [])
        if earlier and is_final(earlier[-1]):
            return
        known = outcomes(earlier)
        order = [
            index
            for index in range(len(part.points))
            if index not in known or known[index].result.status != OK
        ]
        seed = None if job.target.deterministic else random.SystemRandom().getrandbits(32)
        if seed is not None:
            random.Random(seed).shuffle(order)

        name = f"{part.sweep}: {part.benchmark.name}, launch {number}"
        launch = Launch(
            part,
            self._results.build(job.build).resolve() / "bin" / part.program,
            self._launcher,
            self._allocation,
            lambda done: self._now_and_then(f"{name}: {done} of {len(order)} points", 2 * _QUIET_S),
        )
        started = datetime.now(UTC)
        if hopeless := [i for i in order if self._hangs[part.key, i] >= _HANGS_TOLERATED]:
            launch.give_up(
                hopeless, TIMED_OUT, f"not tried after {_HANGS_TOLERATED} hangs in this job"
            )
        launch.measure(order)

        provenance = self._launcher.provenance(launch.identity)
        context = provenance.context | describe_build(self._results, job.build)
        record = Record(
            **job.model_dump(include={"target", "label", "study", "scale"}),
            **part.model_dump(include={"key", "sweep", "benchmark", "timing"}),
            launch=number,
            attempt=1 + max((outcome.record.attempt for outcome in known.values()), default=0),
            allocation=self._allocation_id,
            started=started,
            finished=datetime.now(UTC),
            seed=seed,
            oversubscribed=self._launcher.oversubscribes(launch.slots),
            ranks=launch.ranks(),
            provenance=provenance.model_copy(
                update={"context": context | {"hopmark": __version__}}
            ),
            results=[launch.results[index] for index in order],
            log="\n".join(launch.log) + "\n",
        )
        self._owners.check()
        self._refuse_to_mix(record)
        path = self._results.save_record(record)
        self._hangs.update((part.key, r.point) for r in record.failures if r.status == TIMED_OUT)
        if path and record.failures:
            lost = counted(len(record.failures), "point")
            self._tell(f"{name}: {lost} did not succeed; see {shown(path.with_suffix('.log'))}")

    def _refuse_to_mix(self, record: Record) -> None:
        """What a launch loads is known only once it has run, so a refusal costs that launch."""
        if not _has_data(record):
            return
        self._label_stack = self._label_stack or self._stored_stack() or record.provenance
        if changes := stack_changes(self._label_stack, record.provenance):
            listed = "; ".join(changes[:5]) + ("; and more" if len(changes) > 5 else "")
            raise HopmarkError(
                f"the label {record.label!r} on {record.target.name} holds measurements from "
                f"another software stack ({listed}). Choose a new label, such as label=auto."
            )

    def _stored_stack(self) -> Provenance | None:
        """Of any measurement in the table under this label."""
        for run in self._results.runs():
            if run[:2] == self._job.id[:2]:
                for part in self._results.plan(run).parts:
                    for paths in self._results.attempts(run, part).values():
                        for record in filter(_has_data, map(Record.read, paths)):
                            return record.provenance
        return None


def _has_data(record: Record) -> bool:
    return len(record.failures) < len(record.results)
