"""One launch: what is common to our own programs and to any other."""

import shlex
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopmark.plan import placement as placing
from hopmark.plan.slots import Group, Slot, layout
from hopmark.run.launcher import Launcher
from hopmark.run.process import watch
from hopmark.store.columns import FAILED, NOT_RUN, TIMED_OUT
from hopmark.store.plans import Part
from hopmark.store.records import Rank, Result
from hopmark.topology.allocation import Allocation
from hopmark.topology.graph import UnavailableError

WRONG_MPI = (
    ", so they ran as independent copies. The launcher must suit the program's MPI; after "
    "changing MPI, delete results/builds"
)
_MAX_LOG_LINES = 5000
_BUDGETS_OF_GRACE = 3
"""A point's budget is no part of its timeout, and warm-up and a wrong estimate can stretch it."""


@dataclass(frozen=True)
class Setting:
    launcher: Launcher
    allocation: Allocation
    build: Path | None
    scratch: Path | None = None
    """A folder that all nodes see. Without one, the machine's own temporary folder is used."""

    on_poll: Callable[[int], None] = lambda done: None
    """Told now and then how many points are done."""


class Launch(ABC):
    def __init__(self, part: Part, setting: Setting) -> None:
        self.part, self.setting = part, setting
        self.resolved: dict[str, list[Group]] = {}
        self._unavailable = {}
        for words, placement in part.placements.items():
            try:
                self.resolved[words] = placing.resolve(placement, setting.allocation)
            except UnavailableError as reason:
                self._unavailable[words] = f"in this allocation, {reason}"
        self.slots = layout(self.resolved.values())
        rank = {slot: index for index, slot in enumerate(self.slots)}
        self._groups = {w: [[rank[s] for s in g] for g in gs] for w, gs in self.resolved.items()}
        self.results: dict[int, Result] = {}
        self.identity: dict[str, Any] = {}
        self.log: list[str] = []

    def measure(self, order: list[int]) -> None:
        for words, reason in self._unavailable.items():
            self.give_up([i for i in order if self.placement(i) == words], NOT_RUN, reason)
        while waiting := [index for index in order if index not in self.results]:
            try:
                self.start(waiting)
            except (FileNotFoundError, PermissionError) as error:
                self.give_up(waiting, FAILED, f"cannot start {error.filename}: {error.strerror}")

    @abstractmethod
    def start(self, points: list[int]) -> None:
        """Run the program once. At least one of the points gets a result, good or bad."""

    @abstractmethod
    def ranks(self) -> list[Rank]:
        """By their place in `slots`."""

    def placement(self, index: int) -> str:
        return str(self.part.points[index]["placement"])

    def groups(self, index: int) -> list[list[int]]:
        """A point's ranks, by their place in `slots`."""
        return self._groups[self.placement(index)]

    def give_up(self, points: list[int], status: str, reason: str) -> None:
        self.note(f"[{status}: {reason}]")
        for index in points:
            axes = self.part.points[index]
            before = self.results.get(index) or Result(point=index, axes=axes, status=status)
            self.results[index] = before.model_copy(update={"status": status, "reason": reason})

    def blame_exit(
        self, points: list[int], status: int | None, when: str = "", said: str = ""
    ) -> None:
        if status is None:
            self.give_up(points, TIMED_OUT, f"no result in {self.part.timeout_s:g} s{when}")
        else:
            self.give_up(points, FAILED, said or f"the program ended with status {status}{when}")

    def note(self, line: str) -> None:
        if len(self.log) >= _MAX_LOG_LINES:
            self.log[_MAX_LOG_LINES // 2 : _MAX_LOG_LINES // 2 + 2] = ["[lines left out]"]
        self.log.append(line)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(
            prefix="hopmark-", dir=self.setting.scratch, ignore_cleanup_errors=True
        ) as name:
            yield Path(name)

    def execute(
        self,
        point: int,
        slots: list[Slot],
        program: list[str],
        folder: Path,
        on_line: Callable[[str], bool],
        under_way: Callable[[], int] = lambda: 0,
    ) -> int | None:
        nic = self.part.placements[self.placement(point)].nic
        command = self.setting.launcher.command(slots, program, folder, nic)
        self.note(f"$ {shlex.join(command.words)}")
        patience_s = self.part.timeout_s + _BUDGETS_OF_GRACE * self.part.timing.budget_s
        return watch(
            command,
            folder,
            patience_s,
            on_line,
            lambda: self.setting.on_poll(len(self.results) + under_way()),
        )


def same_host(first: str, second: str) -> bool:
    return first.split(".")[0] == second.split(".")[0]
