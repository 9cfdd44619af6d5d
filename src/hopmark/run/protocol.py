"""The harness's side of a launch: the points that it reads and the lines that it prints."""

import json
from typing import Any

from hopmark.store.columns import FAILED, OK
from hopmark.store.plans import Part, Timing
from hopmark.store.records import GroupTimes, Result

POINTS_FILE = "points.txt"

_PREFIX = "hopmark: "
_ERROR_PREFIX = "hopmark error: "
_MAX_LOG_LINES = 2000


def arguments(timing: Timing) -> list[str]:
    words = ["--points", POINTS_FILE, "--budget", repr(timing.budget_s)]
    return [*words, "--min-samples", str(timing.min_samples), *["--check"] * timing.check]


def point_line(part: Part, index: int, groups: list[list[int]]) -> str:
    axes = part.points[index]
    fields = {"id": index, "size": axes["size_bytes"], **part.arguments}
    fields |= {name: axes[name] for name in part.parameters}
    fields["groups"] = ",".join(":".join(map(str, group)) for group in groups)
    return " ".join(f"{name}={value}" for name, value in fields.items()) + "\n"


class Output:
    """What one start of a program has printed so far."""

    def __init__(self) -> None:
        self.identity: dict[str, Any] | None = None
        self.points: dict[int, dict[str, Any]] = {}
        self.error = ""
        self.log: list[str] = []

    def take(self, line: str) -> bool:
        """True if the line shows progress. A launcher may have put a rank's tag before it."""
        try:
            message = json.loads(line.partition(_PREFIX)[2])
            if "ranks" in message:
                self.identity = message
            else:
                self.points[message["id"]] = message
            return True
        except (ValueError, KeyError, TypeError):
            self.error = self.error or line.partition(_ERROR_PREFIX)[2]
            if len(self.log) >= _MAX_LOG_LINES:
                self.log[_MAX_LOG_LINES // 2 : _MAX_LOG_LINES // 2 + 2] = ["[lines left out]"]
            self.log.append(line)
            return False

    def result(self, part: Part, index: int, groups: list[list[int]]) -> Result:
        message = self.points[index]
        times = [GroupTimes(**group) for group in message["groups"]]
        reason = ""
        if message["corrupt_ranks"]:
            reason = f"wrong data arrived at {message['corrupt_ranks']} of the ranks"
        elif len(times) != len(groups) or not all(0 < t.min_s <= t.median_s for t in times):
            reason = "the program reported impossible times"
        return Result(
            point=index,
            axes=part.points[index],
            status=FAILED if reason else OK,
            reason=reason,
            groups=groups,
            times=times,
            directions=message["directions"],
            checked=message["checked"],
        )
