"""A launch of one of our programs. After a point crashes or hangs, it starts again on the rest."""

import json
from functools import partial
from typing import Any

from hopmark.run.launch import Launch, same_host, too_few_ranks
from hopmark.store.columns import FAILED, OK
from hopmark.store.records import GroupTimes, Result

_POINTS_FILE = "points.txt"
_PREFIX = "hopmark: "
_ERROR_PREFIX = "hopmark error: "


class _Output:
    """What one start of the program has printed so far."""

    def __init__(self) -> None:
        self.identity: dict[str, Any] | None = None
        self.points: dict[int, dict[str, Any]] = {}
        self.error = ""


class HarnessLaunch(Launch):
    def start(self, points: list[int]) -> None:
        output = _Output()
        status = self._run(points, output)
        self.identity = output.identity or self.identity
        if output.identity and (wrong := self._misplaced()):
            self.give_up(points, FAILED, wrong)
            return

        for index in output.points.keys() & set(points):
            self.results[index] = self._result(index, output.points[index])
        absent = [index for index in points if index not in output.points]
        if not output.identity:
            self.blame_exit(points, status, " before its first point", output.error)
        elif absent:
            self.blame_exit(absent[:1], status, "", output.error)
        elif status != 0:
            self.blame_exit(points, status, " after its last point")

    def _run(self, points: list[int], output: _Output) -> int | None:
        part, timing = self.part, self.part.timing
        assert part.program and self.setting.build
        with self.folder() as folder:
            (folder / _POINTS_FILE).write_text("".join(map(self._line, points)))
            words = self.setting.launcher.program(self.setting.build, part.program, folder)
            words += ["--points", _POINTS_FILE, "--budget", repr(timing.budget_s)]
            words += ["--min-samples", str(timing.min_samples), *["--check"] * timing.check]
            take = partial(self._take, output)
            return self.execute(self.slots, words, folder, take, lambda: len(output.points))

    def _line(self, index: int) -> str:
        axes = self.part.points[index]
        fields = {"id": index, "size": axes["size_bytes"], **self.part.arguments}
        fields |= {name: axes[name] for name in self.part.parameters}
        fields["groups"] = ",".join(":".join(map(str, group)) for group in self.groups(index))
        return " ".join(f"{name}={value}" for name, value in fields.items()) + "\n"

    def _take(self, output: _Output, line: str) -> bool:
        """True if the line shows progress. A launcher may have put a rank's tag before it."""
        try:
            message = json.loads(line.partition(_PREFIX)[2])
            if "ranks" in message:
                output.identity = message
            else:
                output.points[message["id"]] = message
            return True
        except (ValueError, KeyError, TypeError):
            output.error = output.error or line.partition(_ERROR_PREFIX)[2]
            self.note(line)
            return False

    def _result(self, index: int, message: dict[str, Any]) -> Result:
        times, groups = [GroupTimes(**group) for group in message["groups"]], self.groups(index)
        reason = ""
        if message["corrupt_ranks"]:
            reason = f"wrong data arrived at {message['corrupt_ranks']} of the ranks"
        elif len(times) != len(groups) or not all(0 < t.min_s <= t.median_s for t in times):
            reason = "the program reported impossible times"
        return Result(
            point=index,
            axes=self.part.points[index],
            status=FAILED if reason else OK,
            reason=reason,
            groups=groups,
            times=times,
            directions=message["directions"],
            checked=message["checked"],
        )

    def _misplaced(self) -> str | None:
        """How the ranks that ran differ from those that were asked for."""
        ranks = self.ranks()
        if len(ranks) != len(self.slots):
            return too_few_ranks(len(ranks), len(self.slots))
        for index, (rank, slot) in enumerate(zip(ranks, self.slots, strict=True)):
            if not same_host(rank.host, slot.node):
                return f"rank {index} ran on {rank.host}, not on {slot.node}"
        pinned = [(rank.host, rank.binding) for rank in ranks if rank.binding.isdigit()]
        if len(set(pinned)) < len(pinned) and not self.setting.launcher.oversubscribes(self.slots):
            return "two ranks were bound to one CPU"
        return None
