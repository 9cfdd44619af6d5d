"""a twin of this machine against what it was not shown, beside the machine's own noise."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bench.support import Figure, hopmark, measure
from hopmark.model.twin.evidence import standard_rows
from hopmark.model.twin.validate import errors, side_by_side

AIM = 0.15
ROUNDS = 15
MOST_NOISE = AIM / 3
"""A twin is not judged by measurements that differ more than this from their own repeat."""
MOST_TRIES = 3
TWO_RANKS = "groups: {ranks: 2, per_node: 2}"
SEEN = f"""
point_limit: 300 ms
sweeps:
  - benchmark: [latency, bandwidth, bibandwidth]
    size: {{from: 1 B, to: 4 MiB, factor: 2}}
    pairs: within-node
  - {{benchmark: allreduce, size: {{from: 16 B, to: 4 MiB, factor: 4}}, {TWO_RANKS}}}
  - {{benchmark: halo, edge: [100, 300, 1000], groups: {{grid: 1x1}}}}
"""
UNSEEN = f"""
sweeps:
  - {{benchmark: allreduce, size: {{from: 8 B, to: 2 MiB, factor: 4}}, {TWO_RANKS}}}
  - {{benchmark: halo, edge: {{from: 16, to: 2048, factor: 2}}, groups: {{grid: 2x1, per_node: 2}}}}
"""
STUDIES = {"seen": SEEN, "unseen": UNSEEN, "again": UNSEEN}


def _errors(measured: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    return errors(side_by_side(standard_rows(measured, False), other))


def _in_turns(folder: Path) -> dict[str, pd.DataFrame]:
    """Measure a launch of each label at a time, since a virtual machine's speed drifts."""
    rows = {}
    for launches in range(1, ROUNDS + 1):
        for label, sweeps in STUDIES.items():
            (study := folder / f"{label}.yaml").write_text(f"launches: {launches}{sweeps}")
            rows[label] = measure(folder, "localhost", str(study), label=label)
    return rows


def run(parent: Path) -> Iterator[Figure]:
    for number in range(MOST_TRIES):
        (folder := parent / str(number)).mkdir()
        rows = _in_turns(folder)
        noise = _errors(rows["unseen"], rows["again"])["median"]
        if noise.max() <= MOST_NOISE:
            break
        print(f"  the machine is unsteady: a second measurement differs by {noise.max():.0%}")
    hopmark(folder, "fit", "seen", "--output=twin.yaml")
    for label, role in (("seen", "fitted"), ("unseen", "predicted")):
        simulated = measure(folder, "twin.yaml", STUDIES[label])
        for name, row in _errors(rows[label], simulated).iterrows():
            value = f"median error {row['median']:.0%}, largest {row['max']:.0%}"
            if label == "unseen":
                value += f"; a second measurement differs by {noise[str(name)]:.0%}"
            error = row["median"]
            yield Figure(f"{name}, {role}", value, f"{AIM:.0%}", error <= AIM, error)
    short = rows["seen"].query("benchmark == 'latency' and metric == 'time' and size_bytes == 512")
    spread = short["value"].max() / short["value"].min()
    print(f"  the launches of a ping-pong of 512 B differ by a factor of {spread:.1f}")
