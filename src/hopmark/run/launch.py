"""One launch. After a point crashes or hangs, the program starts again on the rest."""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hopmark.plan import placement as placing
from hopmark.run import protocol
from hopmark.run.launcher import Command, Launcher
from hopmark.run.process import watch
from hopmark.store.columns import FAILED, TIMED_OUT
from hopmark.store.plans import Part
from hopmark.store.records import Rank, Result
from hopmark.topology.graph import Allocation, UnavailableError

_BUDGETS_OF_GRACE = 3
"""A point's budget is no part of its timeout, and warm-up and a wrong estimate can stretch it."""


class Launch:
    def __init__(
        self,
        part: Part,
        program: Path,
        launcher: Launcher,
        allocation: Allocation,
        on_poll: Callable[[int], None],
    ) -> None:
        """`on_poll` is told now and then how many points are done."""
        self._part, self._program, self._launcher, self._on_poll = part, program, launcher, on_poll
        resolved, self._unavailable = {}, {}
        for words, placement in part.placements.items():
            try:
                resolved[words] = placing.resolve(placement, allocation)
            except UnavailableError as reason:
                self._unavailable[words] = f"{reason}, unlike when the plan was made"
        self.slots = placing.layout(resolved.values())
        rank = {slot: index for index, slot in enumerate(self.slots)}
        self._groups = {w: [[rank[a], rank[b]] for a, b in pairs] for w, pairs in resolved.items()}

        self.results: dict[int, Result] = {}
        self.identity: dict[str, Any] = {}
        self.log: list[str] = []

    def measure(self, order: list[int]) -> None:
        for index in order:
            if reason := self._unavailable.get(self._placement(index)):
                self.give_up([index], FAILED, reason)
        while waiting := [index for index in order if index not in self.results]:
            self._start(waiting)

    def give_up(self, points: list[int], status: str, reason: str) -> None:
        self.log.append(f"[{status}: {reason}]")
        for index in points:
            axes = self._part.points[index]
            before = self.results.get(index) or Result(point=index, axes=axes, status=status)
            self.results[index] = before.model_copy(update={"status": status, "reason": reason})

    def ranks(self) -> list[Rank]:
        return self._launcher.ranks(self.identity) if self.identity else []

    def _placement(self, index: int) -> str:
        return str(self._part.points[index]["placement"])

    def _start(self, points: list[int]) -> None:
        """Run the program once. At least one of the points gets a result, good or bad."""
        output = protocol.Output()
        try:
            status = self._run(points, output)
        except OSError as error:
            self.give_up(points, FAILED, f"cannot start {error.filename}: {error.strerror}")
            return
        self.log += output.log
        self.identity = output.identity or self.identity
        if output.identity and (wrong := self._misplaced()):
            self.give_up(points, FAILED, wrong)
            return

        for index in points:
            if index in output.points:
                groups = self._groups[self._placement(index)]
                self.results[index] = output.result(self._part, index, groups)
        absent = [index for index in points if index not in output.points]
        if not output.identity:
            blamed, when = points, " before its first point"
        elif absent:
            blamed, when = absent[:1], ""
        elif status != 0:
            blamed, when = points, " after its last point"
        else:
            return
        if status is None:
            self.give_up(blamed, TIMED_OUT, f"no result in {self._part.timeout_s:g} s{when}")
        else:
            ended = f"the program ended with status {status}{when}"
            self.give_up(blamed, FAILED, output.error or ended)

    def _run(self, points: list[int], output: protocol.Output) -> int | None:
        part = self._part
        with tempfile.TemporaryDirectory(prefix="hopmark-") as folder:
            scratch = Path(folder)
            lines = (protocol.point_line(part, i, self._groups[self._placement(i)]) for i in points)
            (scratch / protocol.POINTS_FILE).write_text("".join(lines))
            start = self._launcher.command(self.slots, self._program, scratch)
            command = Command(start.words + protocol.arguments(part.timing), start.environment)
            self.log.append(f"$ {shlex.join(command.words)}")
            return watch(
                command,
                scratch,
                part.timeout_s + _BUDGETS_OF_GRACE * part.timing.budget_s,
                output.take,
                lambda: self._on_poll(len(self.results) + len(output.points)),
            )

    def _misplaced(self) -> str | None:
        """How the ranks that ran differ from those that were asked for."""
        ranks = self.ranks()
        if len(ranks) != len(self.slots):
            return (
                f"the program saw {len(ranks)} of {len(self.slots)} ranks. The launcher may belong "
                "to another MPI than the build; if so, delete the folder results/builds"
            )
        for index, (rank, slot) in enumerate(zip(ranks, self.slots, strict=True)):
            if rank.host.split(".")[0] != slot.node.split(".")[0]:
                return f"rank {index} ran on {rank.host}, not on {slot.node}"
        pinned = [(rank.host, rank.binding) for rank in ranks if rank.binding.isdigit()]
        if len(set(pinned)) < len(pinned) and not self._launcher.oversubscribes(self.slots):
            return "two ranks were bound to one CPU"
        return None
