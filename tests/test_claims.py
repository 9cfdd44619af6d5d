"""The bundled studies on the bundled machines, against the published results."""

import pandas as pd
import pytest

from browser import assert_usable
from folder import in_process
from hopmark.core.workspace import Workspace
from hopmark.report import catalogue
from hopmark.report.compose import Composition
from hopmark.spec.config import Request
from hopmark.table.table import gather


def composed(folder, browser, name):
    """From the default runs that the report covers. Its page must work, too."""
    workspace = Workspace(folder.root)
    (report,) = (d.report for d in catalogue.definitions(workspace) if d.name == name)
    for run in Request(workspace, {}).config.runs:
        if report.covers(run.study, run.target):
            assert set(folder.measure(run.target, run.study)["status"]) <= {"ok", "not run"}
    made = Composition(report, gather(folder.results, folder.results.runs()))
    assert len(made.plots) == len(list(report.figures()))
    in_process("report")
    assert_usable(browser, folder.results.reports / name / "index.html")
    return made, {verdict.claim.id: verdict.verdict for verdict in made.verdicts}


def test_gemini_is_calibrated_and_has_the_published_order_of_rows_and_planes(built, browser):
    made, verdicts = composed(built, browser, "gemini")
    assert {verdicts[f"G{n}"] for n in range(1, 6)} == {"holds"}
    assert "not run" not in {verdicts[f"G{n}"] for n in range(6, 10)}
    for name in (
        "rows_alltoall",
        "rows_allgather",
        "planes_alltoall_least",
        "planes_allgather_least",
    ):
        assert min(made.numbers[name].ends()) > 0.1
    assert min(made.numbers["fragmented_gain"].ends()) > 0.05
    # The quick scale lacks the paper's grids, and must not pass for it.
    assert {verdicts[f"G{n}"] for n in range(10, 14)} == {"not run"}


def test_the_x1_is_calibrated_and_its_paradigms_are_in_the_assumed_order(built, browser):
    if not any(built.results.root.glob("builds/smpi-*/bin/hopmark-coarray")):
        pytest.skip("the simulator's coarrays need gfortran")
    _, verdicts = composed(built, browser, "x1")
    assert {verdicts[f"X{n}"] for n in (1, 2, 3, 5, 6, 8)} == {"holds"}
    assert {verdicts["X4"], verdicts["X7"]} == {"not run"}  # These need 512 MSPs.


def test_pop_is_calibrated_and_its_tunings_help(built, browser):
    if not any(built.results.root.glob("builds/smpi-*/bin/hopmark-coarray")):
        pytest.skip("the simulator's coarrays need gfortran")
    _, verdicts = composed(built, browser, "pop")
    assert {verdicts[f"P{n}"] for n in (1, 4)} == {"holds"}
    # These need the paper's counts.
    assert {verdicts[f"P{n}"] for n in (2, 3, 6, 7)} == {"not run"}


def test_the_four_machines_are_calibrated_and_model_5_is_closer_where_links_are_shared(
    built, browser
):
    made, verdicts = composed(built, browser, "models")
    assert {verdicts[f"S{n}"] for n in (1, 2, 3)} == {"holds"}
    report = built.results.reports / "models"
    for figure, studies in (("model-5", {"multipair", "beambeam3d"}), ("share", {"beambeam3d"})):
        assert set(pd.read_csv(report / f"figures/{figure}.records.csv")["study"]) == studies
    assert "xt3; within-node" in (report / "index.html").read_text()
    for target in ("x1e", "xt3"):
        assert made.numbers["error_5"].ranges[target] < made.numbers["error_4"].ranges[target]
