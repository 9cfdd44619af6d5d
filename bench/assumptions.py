"""whether the roles of claims are right, by halving and doubling each assumed figure in turn.

A prediction must keep its verdict throughout. An assumed claim may lose it only by a figure that it
names. This takes the paper's sizes, and long.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import reduce
from operator import getitem
from pathlib import Path

from bench.support import Finding, bundled_machine, measure, write_machine
from hopmark.analysis.claims import NOT_RUN, judge
from hopmark.analysis.numbers import compute
from hopmark.analysis.summary import summarise
from hopmark.core.units import parse_any
from hopmark.core.workspace import BUNDLED, REPORTS
from hopmark.core.yamlfile import Document
from hopmark.plan.resources import usable_cpus
from hopmark.spec.report import Report

_HALOS = """
sweeps:
  - name: 2d
    benchmark: halo
    edge: 65536
    groups:
      grid: [5x5, 6x6, 7x7, 8x8, 9x9, 10x10, 11x11, 12x12]
      mapping: &all [plain, cart, matched]
  - name: 3d
    benchmark: halo
    edge: 1536
    groups: {grid: [3x3x3, 4x4x4, 5x5x5, 6x6x6, 7x7x7, 8x8x8], mapping: *all}
"""
_PARADIGMS = """
sweeps:
  - benchmark: wallcraft
    paradigm: &all [mpi, shmem, coarray, upc]
    size: {from: 8 B, to: 1 MiB, factor: 2}
    groups: {ranks: 16, per_node: 4}
  - benchmark: global_sum
    paradigm: *all
    algorithm: [library, gather]
    groups: {ranks: {from: 4, to: 512, factor: 2}, per_node: 4}
"""
CASES = {
    "gemini": (_HALOS, ["node.copy_rate", "node.cache_line"]),
    "x1": (_PARADIGMS, [f"paradigms.{name}.overhead" for name in ("coarray", "shmem", "upc")]),
}
"""By report, whose machine has its name: the sweeps behind its claims, and the figures to vary."""


def report_of(name: str) -> Report:
    return Document.read(BUNDLED / REPORTS / f"{name}.yaml").parse(Report)


def verdicts(folder: Path, name: str, key: str, factor: float) -> dict[str, str]:
    machine = bundled_machine(name)
    parameter = reduce(getitem, key.split("."), machine)
    amount, unit = parse_any(parameter["value"])
    parameter["value"] = f"{amount * factor!r} {unit}"
    points = summarise(
        measure(folder, write_machine(folder, f"{name}-{key}-{factor}", machine), CASES[name][0])
    )
    report = report_of(name)
    numbers = {n: compute(number, points) for n, number in report.numbers.items()}
    return {
        claim.id: judge(claim, numbers).verdict
        for claim in report.claims
        if claim.role != "calibration"
    }


def run(folder: Path) -> Iterator[Finding]:
    for name, (_, keys) in CASES.items():
        usual = verdicts(folder, name, keys[0], 1)
        with ProcessPoolExecutor(usable_cpus()) as pool:
            varied = [
                (key, pool.submit(verdicts, folder, name, key, factor))
                for key in keys
                for factor in (0.5, 2)
            ]
        for claim in report_of(name).claims:
            if usual.get(claim.id, NOT_RUN) != NOT_RUN:
                turns = sorted(
                    {key for key, found in varied if found.result()[claim.id] != usual[claim.id]}
                )
                value = f"{usual[claim.id]}; turns on {', '.join(turns) or 'nothing'}"
                aim = f"only on {', '.join(claim.turns_on)}" if claim.turns_on else "on nothing"
                yield Finding(
                    f"{claim.id}, {claim.role}", value, aim, set(turns) <= set(claim.turns_on)
                )
