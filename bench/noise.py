"""the regression gate with real launches as its noise, and sequential testing.

It needs the folder of real machines' results. HOPMARK_SEED draws other launches.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from bench.support import DATA, SAMPLES, Figure
from hopmark.importers.tables.files import read_files, table_of_files
from hopmark.statistics.comparison.compare import DEFAULT_THRESHOLD, compare
from hopmark.statistics.comparison.curves import TAIL, main_metrics
from hopmark.statistics.comparison.judge import REGRESSED, CurveTests, Design
from hopmark.statistics.comparison.sequential import looks_within
from hopmark.statistics.comparison.windows import Side
from hopmark.statistics.rank_sum import Array
from hopmark.table.table import tidy

SEED = int(os.environ.get("HOPMARK_SEED", 31200))
TRIALS = int(os.environ.get("HOPMARK_TRIALS", 40))
LAUNCHES = 10
Fault = Callable[[pd.DataFrame], pd.DataFrame]


def netgauge() -> pd.DataFrame:
    """Return the median and the tail of each ping-pong launch, with its allocation as the label."""
    launches = pd.read_csv(DATA / "noise/launches.csv").rename(columns={"system": "target"})
    launches = launches.assign(label=launches["allocation"], benchmark="latency", status="ok")
    kept = ["target", "placement", "label", "benchmark", "status", "launch", "size_bytes"]
    return tidy(
        pd.concat(
            launches[kept].assign(metric=metric, unit="s", value=launches[column] / 1e6)
            for metric, column in (("time", "median_us"), (TAIL, "p99_us"))
        )
    )


def series() -> dict[str, pd.DataFrame]:
    """Return each set of twenty launches or more that ran in one allocation."""
    rows = netgauge()
    found = {f"{key[0]} {key[1]}": some for key, some in rows.groupby(["target", "label"])}
    samples = (SAMPLES / "osu/slurm-v5.8-multi-truncated.txt", SAMPLES / "stream/v5.10-56-runs.txt")
    for path in (*sorted(DATA.glob("lassen/*.txt")), *samples):
        logged = main_metrics(
            table_of_files(read_files([path], lambda text: None, path.parent)).rows
        )
        often = logged.groupby("benchmark")["launch"].transform("nunique") >= 2 * LAUNCHES
        whole = (logged["status"] == "ok").groupby(logged["launch"]).transform("all")
        found[f"{path.parent.name} {path.stem}"] = logged[often & whole]
    return found


def slower(rows: pd.DataFrame, factor: float, launches: int = LAUNCHES) -> pd.DataFrame:
    hit = rows["launch"] <= launches
    change = np.where(rows["unit"] == "s", factor, 1 / factor)
    return rows.assign(value=rows["value"] * np.where(hit, change, 1))


def failing(rows: pd.DataFrame, status: str, launches: int) -> pd.DataFrame:
    hit = rows["launch"] <= launches
    return rows.assign(status=rows["status"].mask(hit, status), value=rows["value"].mask(hit))


FAULTS: dict[str, Fault] = {
    "one launch fails": lambda rows: failing(rows, "failed", 1),
    "three time out": lambda rows: failing(rows, "timed out", 3),
    "three are ten times slower": lambda rows: slower(rows, 10, 3),
    "four are twice as slow": lambda rows: slower(rows, 2, 4),
}


def draw(rows: pd.DataFrame, random: np.random.Generator, sets: int = 1) -> list[pd.DataFrame]:
    """Return sets of ten launches, drawn without replacement and numbered from 1."""
    order = random.permutation(rows["launch"].unique().astype(int)).tolist()
    chosen = (order[n * LAUNCHES : (n + 1) * LAUNCHES] for n in range(sets))
    numbers = ({launch: n for n, launch in enumerate(some, start=1)} for some in chosen)
    return [
        (some := rows[rows["launch"].isin(list(new))]).assign(launch=some["launch"].map(new))
        for new in numbers
    ]


def _tally(wrong: Counter[str], trials: int) -> str:
    where = ", ".join(f"{name}: {count}" for name, count in wrong.most_common() if count)
    return f"{wrong.total()} of {trials:,}" + (f" ({where})" if where else "")


def halves() -> Iterator[Figure]:
    every, alarms = series(), Counter[str]()
    passed = {fault: Counter[str]() for fault in FAULTS}
    for number, (name, rows) in enumerate(every.items()):
        random = np.random.default_rng([SEED, number])
        for trial in range(TRIALS):
            old, new = draw(rows, random, 2)
            alarms[name] += compare(old, new).status != 0
            for fault, plant in FAULTS.items() if trial % 4 == 0 else ():
                passed[fault][name] += compare(old, plant(new)).status == 0
    trials = TRIALS * len(every)
    value = f"{alarms.total() / trials:.1%}, {_tally(alarms, trials)}"
    yield Figure("unchanged halves that do not pass", value, "1%", alarms.total() <= 0.01 * trials)
    for fault, wrong in passed.items():
        what, count = f"{fault}, and it passes", wrong.total()
        yield Figure(what, _tally(wrong, trials // 4), "none", not count, count)


def daint_statuses(sets: dict[str, pd.DataFrame], factor: float) -> Counter[int]:
    """Compare each allocation with the others of its placement."""
    statuses = Counter[int]()
    for label, new in sets.items():
        place = new["placement"].iloc[0]
        others = [
            r for name, r in sets.items() if name != label and r["placement"].iloc[0] == place
        ]
        statuses[compare(pd.concat(others), slower(new, factor)).status] += 1
    return statuses


def daint() -> Iterator[Figure]:
    rows = netgauge().query("target == 'daint' and size_bytes == 1")
    each = {str(label): some for label, some in rows.groupby("label")}
    random = np.random.default_rng(SEED)
    first = {label: some[some["launch"] < LAUNCHES] for label, some in each.items()}
    drawn = [{label: draw(some, random)[0] for label, some in each.items()} for _ in range(TRIALS)]
    for factor, right, wrong, words in ((1, 0, 1, "unchanged"), (2, 1, 0, "twice as slow")):
        found = [daint_statuses(sets, factor) for sets in (first, *drawn)]
        met = [statuses[right] >= 8 and not statuses[wrong] for statuses in found]
        aim = "at least 8 " + (
            "pass, and none regresses" if factor == 1 else "regress, none passes"
        )
        for what, some, ok in (
            ("first ten", found[:1], met[:1]),
            ("ten at random", found[1:], met[1:]),
        ):
            total = sum(some, Counter[int]())
            value = f"{total[0]} pass, {total[1]} regress and {total[3]} are undecided; "
            value += f"the aim holds in {sum(ok)} of {len(ok)} sets of nine"
            yield Figure(f"Daint {words}, {what}", value, aim, all(ok), ok.count(False))


def sequentially(sides: list[tuple[Side, Array]], first: int, most: int) -> tuple[bool, float]:
    """Return whether the first curve regresses, and the mean launches that a curve took."""
    counts, design = [first] * len(sides), Design(looks=looks_within(first, most))
    while True:
        pairs = [(old, _side(new[:n])) for (old, new), n in zip(sides, counts, strict=True)]
        found = CurveTests(pairs, DEFAULT_THRESHOLD, design).judgements
        more = [
            min(2 * n, most) if j.needs_launches else n for n, j in zip(counts, found, strict=True)
        ]
        if more == counts:
            return REGRESSED in found[0].verdicts, fmean(counts)
        counts = more


def _side(cost: Array) -> Side:
    return Side(cost, np.zeros(len(cost), dtype=np.int64))


def sequential() -> Iterator[Figure]:
    """Each curve is one allocation's launches: 40 as the baseline, and up to 80 others."""
    times = netgauge().query("metric == 'time'").groupby(["target", "label", "size_bytes"])["value"]
    curves = [np.log(values.to_numpy(dtype=float))[:, None] for _, values in times]
    curves = [cost for cost in curves if len(cost) >= 120]
    for slowdown in (0.1, 0):
        random, results = np.random.default_rng(SEED), []
        for trial in range(10 * TRIALS):
            chosen = [
                curves[trial % len(curves)],
                *(curves[n] for n in random.choice(len(curves), 4)),
            ]
            mixed = [random.permutation(cost) for cost in chosen]
            mixed[0][40:] += np.log1p(slowdown)
            sides = [(_side(cost[:40]), cost[40:]) for cost in mixed]
            results.append([*sequentially(sides, 40, 40), *sequentially(sides, 10, 80)])
        fixed, _, sure, launches = np.mean(results, axis=0)
        value = f"{sure:.1%} with {launches:.1f} launches a curve, and {fixed:.1%} with a fixed 40"
        if slowdown:
            what, met = "one curve of five 10% slower, found", sure >= fixed and launches <= 20
            fewer = round((fixed - sure) * len(results)) if launches <= 20 else None
            yield Figure(what, value, "as often, with at most 20", met, fewer)
        else:
            yield Figure("that curve unchanged, yet regressed", value, "at most 1%", sure <= 0.01)


def run(folder: Path) -> Iterator[Figure]:
    if not DATA.is_dir():
        print("  skipped, since HOPMARK_DATA names no folder of real machines' files")
        return
    for part in (halves, daint, sequential):
        yield from part()
