"""What the benches share."""

import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from hopmark.analysis.summary import median_interval
from hopmark.core.workspace import HOPMARK


class Finding(NamedTuple):
    what: str
    value: str
    aim: str
    met: bool

    def __str__(self) -> str:
        return f"{'ok  ' if self.met else 'MISS'} {self.what}: {self.value}; aim: {self.aim}"


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The median between the ends of its confidence interval."""
    dropped, _ = median_interval(len(values))
    ordered = sorted(values)
    return ordered[dropped], median(ordered), ordered[-1 - dropped]


def hopmark(folder: Path, *arguments: str) -> None:
    subprocess.run([*HOPMARK, *arguments], cwd=folder, check=True, capture_output=True)
