"""The processes that take a workflow's steps in turn."""

import json
import os

import psutil
import pytest

from folder import contents
from hopmark.workflow.work import RUN_VARIABLE, WorkFolder
from hopmark.workflow.workers import Workers


@pytest.fixture
def work(built, monkeypatch):
    """A run that has two reports to render."""
    monkeypatch.chdir(built.root)
    for variable in (RUN_VARIABLE, "HOPMARK_PYTHON"):
        monkeypatch.setenv(variable, "")  # so that it is put back
    work = WorkFolder.new(built.results)
    for name, sizes in (("a", [8, 64]), ("b", [16, 4096])):
        built.study(f"sweeps: [{{benchmark: latency, size: {sizes}, pairs: {{hops: 1..2}}}}]", name)
        built.measure("gemini", name)
        work.write(work.report_path(name), json.dumps([None, [["gemini", "default", name]]]))
    return work


def running():
    children = psutil.Process(os.getpid()).children()
    return [c for c in children if c.status() != psutil.STATUS_ZOMBIE and "serve" in c.cmdline()]


def test_a_report_is_the_same_after_another_and_in_the_place_of_a_crashed_worker(work, tmp_path):
    workers, log = Workers(), tmp_path / "step.log"
    assert workers.run("report", "a", str(log)) == 0
    first = running()
    assert workers.run("report", "b", str(log)) == 0
    assert len(first) == 1
    assert running() == first
    after_another = contents(work.results.reports / "b")

    assert workers.run("report", "missing", str(log)) != 0
    assert "missing.json" in work.problems()[0][1]
    assert running() == first

    work.write(work.report_path("broken"), "not JSON")
    assert workers.run("report", "broken", str(log)) != 0
    assert "JSONDecodeError" in log.read_text()
    assert not running()

    assert workers.run("report", "b", str(log)) == 0
    assert "JSONDecodeError" not in log.read_text()
    assert contents(work.results.reports / "b") == after_another
    workers.close()
    assert not running()
