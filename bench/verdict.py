"""the regression check on the test fabric, and the verdict's thresholds on real machines' data.

The trials need root. HOPMARK_SEED draws other places for the faults, and HOPMARK_TRIALS sets their
number. HOPMARK_VERDICT_PARTS names the parts to run, from: data trials.
"""

import contextlib
import os
import random
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pandas as pd

from bench.fabric import LINK_BOUND
from bench.support import DATA, Figure, hopmark
from bench.testbed import Fabric, Trial, started
from bench.trials import planted_trials
from hopmark.health.expected import LEAST_SHARE
from hopmark.health.verdict.hardware import ONE_TCP_STREAM
from hopmark.health.verdict.stalls import LEAST_SUSTAINED_SHARE
from hopmark.importers.tables.files import read_files, table_of_files


def draw_trials(fabric: Fabric, seed: int) -> dict[str, Trial]:
    """Return a trial of each kind. Here, `due` is what the check's output must contain."""
    draw = random.Random(seed)
    host, leaf = draw.choice(fabric.hosts), draw.choice(list(fabric.leaves))
    return {
        "the check passes when nothing changed": Trial([], "pass, no fault found"),
        "the check names a host at half speed": Trial(
            ["slow", host, "50%"], f"the NIC of {host}: slow"
        ),
        "the check names an uplink at half speed": Trial(
            ["slow", leaf, "50%"], f"link {leaf} to spine: slow"
        ),
        "the check fails with all links at 85%": Trial(
            ["slow", "all", "85%"], "regressed: bandwidth"
        ),
        "the check names an MTU of 576": Trial(["mtu", "all", "576"], "fabric0 MTU: 1500 → 576"),
    }


def _is_right(trial: Trial, label: str, said: str) -> bool:
    """The words must be right, and the scan may name no other component."""
    assert trial.due
    named = set(re.findall(r"(?m)(?:^|error: )((?:the NIC of|link|switch|node|route) .*?): ", said))
    return trial.due in said and all(trial.due.startswith(f"{name}:") for name in named)


def trials(folder: Path) -> Iterator[Figure]:
    """Make a baseline as docs/test-fabric.md does, and run the check as users type it."""
    if os.geteuid():
        yield Figure("the test fabric", "not started", "run this bench as root", False)
        return
    hopmark(folder, "init", ".")
    (folder / "config/studies").mkdir(exist_ok=True)
    (folder / "config/studies/links.yaml").write_text(LINK_BOUND)
    with started() as fabric, contextlib.chdir(folder):
        Path("config/sites/fabric.yaml").write_text(fabric.site)
        labels = [f"before-{n}" for n in (1, 2, 3)]
        for label in labels:
            fabric.run("hopmark", "run", "--target=fabric", "--study=links", f"--label={label}")
        fabric.run("hopmark", "baseline", *labels)
        check = ["env", f"HOME={folder}", "reframe", "-c", "reframe/", "-r", "--nocolor"]
        took_s = yield from planted_trials(
            fabric, lambda seed: draw_trials(fabric, seed), lambda _: check, _is_right
        )
    value = f"{median(took_s):.0f} s, and at most {max(took_s):.0f} s"
    yield Figure("one check, from the command to its reports", value, "none", True)


def _rows(paths: list[Path]) -> pd.DataFrame:
    return table_of_files(read_files(paths, lambda text: None, DATA)).rows


def _peak(pattern: str, benchmark: str, metric: str = "bandwidth") -> "pd.Series[float]":
    """Return each log's highest median over its sizes."""
    found = {}
    for path in sorted(DATA.glob(pattern)):
        rows = _rows([path])
        rows = rows[rows["benchmark"].str.contains(benchmark) & (rows["metric"] == metric)]
        found[path] = rows.groupby("size_bytes")["value"].median().max()
    return pd.Series(found)


def healthy_shares() -> dict[str, float]:
    """Return the least share of one NIC's rate that one pair reached on each healthy machine."""
    alps = pd.read_csv(DATA / "alps/medians.csv").query("benchmark == 'pingpong'")
    alps = alps.assign(rate=alps["size_bytes"] / alps["median_us"] * 1e6)
    noise = pd.read_csv(DATA / "noise/launches.csv").query("size_bytes > 1")
    noise = noise.assign(rate=noise["size_bytes"] / noise["median_us"] * 1e6)
    by_allocation = noise.groupby(["system", "allocation"])["rate"].median()
    gigabits = {
        "CSD3, InfiniBand": (_peak("csd3/ib-*/osu_bw.txt", "osu_bw").min(), 100),
        "CSD3, RoCE": (_peak("csd3/roce-*/osu_bw.txt", "osu_bw").min(), 50),
        "CSD3, InfiniBand, slowest pair": (_slowest_pair("csd3/ib-*/all-pairs.txt"), 100),
        "CSD3, RoCE, slowest pair": (_slowest_pair("csd3/roce-*/all-pairs.txt"), 50),
        "ARCHER2": (_peak("archer2/imb/pingpong-internode.txt", "(?i)pingpong").min(), 100),
        "Lassen": (_peak("lassen/osu-4-nodes.txt", "mbw_mr").min() / 2, 100),
        "Alps": (alps.groupby("placement")["rate"].max().min(), 200),
        "Alps in 2022": (by_allocation["alps"].min(), 100),
        "H100 nodes, slowest pair": (_peak("nccl-pairs/pairs/*_G1_*", "sendrecv").min(), 400),
        "GCP, against one TCP stream": (
            by_allocation["gcp-c2-standard-60"].min(),
            ONE_TCP_STREAM * 8e-9,
        ),
    }
    return {name: rate / (limit * 1e9 / 8) for name, (rate, limit) in gigabits.items()}


def _slowest_pair(pattern: str) -> float:
    rows = _rows(sorted(DATA.glob(pattern)))
    return float(rows.loc[rows["metric"] == "bandwidth", "value"].min())


def data(folder: Path) -> Iterator[Figure]:
    if not DATA.is_dir():
        print("  skipped, since HOPMARK_DATA names no folder of real machines' files")
        return
    for name, share in healthy_shares().items():
        yield Figure(name, f"{share:.0%} of one NIC", f"{LEAST_SHARE:.0%}", share >= LEAST_SHARE)
    launches = pd.read_csv(DATA / "noise/launches.csv").query("size_bytes > 1")
    shares = (launches["median_us"] / launches["mean_us"]).groupby(launches["allocation"]).median()
    value = f"{shares.min():.0%} of the median in the worst of {len(shares)} allocations"
    aim = f"{LEAST_SUSTAINED_SHARE:.0%}"
    yield Figure("sustained bandwidth", value, aim, shares.min() >= LEAST_SUSTAINED_SHARE)


def run(folder: Path) -> Iterator[Figure]:
    parts = {"data": data, "trials": trials}
    for name in os.environ.get("HOPMARK_VERDICT_PARTS", " ".join(parts)).split():
        yield from parts[name](folder)
