"""Trials on the test fabric, with faults at seeded places."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from statistics import median

from bench.support import Figure
from bench.testbed import Fabric, Trial, stored_scan

TRIALS = int(os.environ.get("HOPMARK_TRIALS", 10))
SEED = int(os.environ.get("HOPMARK_SEED", 20270000))


def planted_trials(
    fabric: Fabric,
    draw: Callable[[int], dict[str, Trial]],
    command: Callable[[str], list[str]],
    is_right: Callable[[Trial, str, str], bool],
    count: int = TRIALS,
) -> Generator[Figure, None, list[float]]:
    """Run a command for each seed and kind of trial. Yield each kind's figure; return the times.

    `command` is given a new label, and `is_right` that label and what the command printed.
    """
    right: Counter[str] = Counter()
    took_s, least = defaultdict(list), {}
    for seed in range(SEED, SEED + count):
        for number, (kind, trial) in enumerate(draw(seed).items()):
            label, least[kind] = f"trial-{seed}-{number}", 0.9 * count if trial.fault else count
            with fabric.fault(*trial.fault):
                began = time.monotonic()
                status, said = fabric.attempt(*command(label))
                took_s[kind].append(time.monotonic() - began)
            if status == bool(trial.fault) and is_right(trial, label, said):
                right[kind] += 1
            else:
                print(f"  seed {seed}, {' '.join(trial.fault) or kind}:\n{said}", flush=True)
    for kind, times in took_s.items():
        value = f"{right[kind]} of {count} right, in {median(times):.0f} s each"
        yield Figure(kind, value, f"at least {least[kind]:g}", right[kind] >= least[kind])
    return [each for times in took_s.values() for each in times]


def _is_met(trial: Trial, label: str) -> bool:
    return trial.is_met_by(stored_scan(label))


def scan_trials(
    fabric: Fabric,
    draw: Callable[[int], dict[str, Trial]],
    is_right: Callable[[Trial, str], bool] = _is_met,
    count: int = TRIALS,
) -> Generator[Figure, None, list[float]]:
    def scan(label: str) -> list[str]:
        return ["hopmark", "scan", "--target=fabric", "--label", label]

    return planted_trials(fabric, draw, scan, lambda trial, label, _: is_right(trial, label), count)
