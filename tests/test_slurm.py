"""A real Slurm of four nodes on two leaf switches; see scripts/slurm-cluster.sh."""

import os
import subprocess
from pathlib import Path

import pytest

from folder import BIN, wait_until
from hopmark.core.workspace import BUNDLED

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons need root"),
]

LEAF = {"n1": 1, "n2": 1, "n3": 2, "n4": 2}
STUDY = """
    launches: {launches}
    budget: 1 ms
    sweeps:
      - {{benchmark: latency, size: [8, 64], pairs: available}}
"""


class Cluster:
    def __init__(self, pid, conf, site):
        self.site = Path(site).read_text()
        self._enter = ["nsenter", f"--net=/proc/{pid}/ns/net", "env", f"SLURM_CONF={conf}"]
        self._enter.append(f"PATH={BIN}:{os.environ['PATH']}")

    def start(self, *words):
        return subprocess.Popen(
            [*self._enter, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def run(self, *words, status=0):
        process = self.start(*words)
        said, _ = process.communicate(timeout=300)
        assert process.returncode == status, said
        return said


@pytest.fixture(scope="module")
def cluster():
    """It stands until its command's input is closed."""
    command = [
        BUNDLED / "scripts/slurm-cluster.sh",
        "sh",
        "-c",
        "echo $$ $SLURM_CONF $SLURM_SITE; cat",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as holder:
        yield Cluster(*holder.stdout.readline().split())


@pytest.fixture
def engineer(folder, cluster):
    """A new study folder with the one site file in it."""
    folder.hopmark("init", ".")
    folder.write("config/sites/loopback.yaml", cluster.site)
    return folder


def edit_site(folder, old, new):
    path = folder.root / "config/sites/loopback.yaml"
    path.write_text(path.read_text().replace(old, new))


def test_the_profile_measures_on_the_nodes_that_the_job_really_got(engineer, cluster):
    # Without n1, the only pair on one switch is n3 and n4.
    odd = "--comment=a b; $(touch hacked)"
    edit_site(
        engineer,
        "max_nodes: 4",
        f"max_nodes: 3, build_on: compute, options: [--exclude=n1, '{odd}']",
    )
    many = "      - {benchmark: multipair, size: 8, pairs: {pattern: xor, ranks: 4, per_node: 2}}"
    engineer.study(STUDY.format(launches=2) + many, "pingpong")
    assert "BAD" not in cluster.run("hopmark", "doctor")
    said = cluster.run("snakemake", "--profile", "slurm")
    assert said.count("submitted Slurm job") == 2  # the build, and both sweeps together
    assert (engineer.results.reports / "pingpong/report.pdf").exists()
    assert not list(engineer.root.rglob("hacked"))

    table = engineer.export()
    assert set(table["status"]) == {"ok"}
    hosts = table.groupby("placement")["hosts"].agg(lambda h: set(" ".join(h).split())).to_dict()
    assert hosts["0 hops"] == {"n3", "n4"}
    assert sorted(LEAF[node] for node in hosts["2 hops"]) == [1, 2]
    assert len(hosts["within-node"]) == 1
    ranks = {r.benchmark.name: [rank.host for rank in r.ranks] for r in engineer.records()}
    assert ranks == {"latency": ["n2", "n2", "n3", "n4"], "multipair": ["n2", "n2", "n3", "n3"]}
    assert {r.provenance.context["nodes allocated"] for r in engineer.records()} == {"n[2-4]"}


def test_a_cancelled_job_gives_a_report_and_resumes_with_nothing_lost(engineer, cluster, builds):
    launches = 8
    engineer.with_builds(builds).study(STUDY.format(launches=launches), "pingpong")
    workflow = cluster.start("snakemake", "--profile", "slurm")
    wait_until(lambda: len(engineer.record_files()) >= 2)
    cluster.run("scancel", "--name=hopmark")
    said, _ = workflow.communicate(timeout=300)
    assert (workflow.returncode, "ended as CANCELLED" in said) == (1, True), said
    assert "failed or are missing" in (engineer.results.reports / "index.html").read_text()
    before = engineer.record_files()
    assert not [name for name in before if "failed" in name]

    cluster.run("snakemake", "--profile", "slurm")
    assert before.items() < engineer.record_files().items()
    table = engineer.export()
    assert set(table["status"]) == {"ok"}
    assert len(table) == launches * 3 * 2 * 3
    assert table["allocation"].nunique() == 2


def test_inside_an_allocation_nothing_is_submitted(engineer, cluster, builds):
    engineer.with_builds(builds).study(STUDY.format(launches=1))
    run = ["hopmark", "run", "--target", "loopback", "--study", "mine"]
    said = cluster.run("salloc", "--nodelist=n1,n3", "--nodes=2", "--exclusive", *run)
    assert "submitted" not in said
    assert "not run: 0 hops, 2 points: in this allocation" in said
    statuses = engineer.export().groupby("placement")["status"].first().to_dict()
    assert statuses == {"0 hops": "not run", "2 hops": "ok", "within-node": "ok"}


def test_the_doctor_passes_on_slurms_refusal(engineer, cluster):
    edit_site(engineer, "partition: main", "partition: absent")
    assert "invalid partition" in cluster.run("hopmark", "doctor", status=1).lower()


def test_killing_the_workflow_cancels_its_job(engineer, cluster, builds):
    engineer.with_builds(builds).study(STUDY.format(launches=500), "pingpong")
    with cluster.start("snakemake", "--profile", "slurm") as workflow:
        wait_until(engineer.record_files)
        workflow.kill()
        wait_until(lambda: not cluster.run("squeue", "--noheader"))
    assert len(engineer.record_files()) < 500
