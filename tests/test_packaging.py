"""Spack, Apptainer, and Hopmark itself as an installed package."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from hopmark.bundle import contents
from hopmark.core.files import file_digest
from hopmark.core.workspace import BUNDLED

SMALL = """
    launches: 1
    budget: 1 ms
    sweeps: [{benchmark: [latency, bandwidth, bibandwidth], size: [8, 1 MiB]}]
"""
APPTAINER_PATH = f"{os.environ['PATH']}:{sys.prefix}/opt/apptainer/bin"


@pytest.mark.real
@pytest.mark.skipif(not shutil.which("spack"), reason="spack is not on PATH")
def test_spack_builds_what_the_workflow_then_runs(folder):
    folder.write("config/sites/site.yaml", "build: spack")
    folder.study(SMALL)
    folder.hopmark("run", "--target", "site", "--study", "mine")
    (lock,) = folder.results.root.glob("builds/spack-*/spack.lock")
    facts = folder.records()[0].provenance.context
    assert facts["spack hash"] == json.loads(lock.read_text())["roots"][0]["hash"]
    assert facts["spack.lock digest"] == file_digest(lock)


@pytest.mark.real
@pytest.mark.skipif(
    not shutil.which("apptainer", path=APPTAINER_PATH), reason="apptainer is not on PATH"
)
@pytest.mark.skipif(os.geteuid() != 0, reason="making the base image with mmdebstrap needs root")
def test_pingpong_runs_from_an_image_and_independent_copies_fail(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", APPTAINER_PATH)
    base = tmp_path / "base"
    sources = list(Path("/etc/apt").glob("sources.list.d/debian.sources")) or [
        "/etc/apt/sources.list"
    ]
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    bootstrap = ["mmdebstrap", "--quiet", "--variant=essential", "--include=openmpi-bin"]
    subprocess.run([*bootstrap, release, base, *sources], check=True)
    image = f"contents: cmake, bootstrap: localimage, base: '{base}', options: [--no-privs"
    folder.write("config/sites/site.yaml", f"build: apptainer\napptainer: {{{image}]}}")
    folder.study(SMALL, "pingpong")
    folder.hopmark("run", "--target", "site")
    assert set(folder.export()["status"]) == {"ok"}
    (sif,) = folder.results.root.glob("builds/apptainer-*/hopmark.sif")
    assert folder.records()[0].provenance.stack["image digest"] == f"sha256:{file_digest(sif)}"

    # With a clean environment, the ranks never hear of their launcher.
    alone = "--cleanenv, --env, OMPI_MCA_btl=self, --env, OMPI_MCA_ess_singleton_isolated=1"
    folder.write("config/sites/cut.yaml", f"build: apptainer\napptainer: {{{image}, {alone}]}}")
    assert folder.measure("cut", "pingpong")["reason"].str.contains("independent copies").all()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_hopmark_makes_a_study_folder_that_gives_a_report(tmp_path, source):
    if source == "git" and not (BUNDLED / ".git").exists():
        pytest.skip("this is no git checkout")
    home = tmp_path / "my tools"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    origin = f"git+{BUNDLED.as_uri()}" if source == "git" else BUNDLED
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, origin], check=True)

    # A new environment, which borrows only the dependencies of this one.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (packages,) = home.glob("lib/python*/site-packages")
    python = ["--python", home / "bin/python"]
    subprocess.run([*pip, *python, "install", *offline, *tmp_path.glob("*.whl")], check=True)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    study = tmp_path / "my study"
    subprocess.run([home / "bin/hopmark", "init", study], cwd=tmp_path, check=True)
    run = [home / "bin/hopmark", "run", "--target", "gemini", "--study", "hops"]
    subprocess.run(run, cwd=study, check=True)
    assert (study / "results/reports/gemini/claims.csv").read_text().count(",holds,") == 4
    subprocess.run([home / "bin/hopmark", "bundle", "--output", "b.zip"], cwd=study, check=True)
    with zipfile.ZipFile(study / "b.zip") as bundle:
        assert source == "git" or set(contents.source()) <= set(bundle.namelist())
    where = [home / "bin/python", "-c", "import hopmark; print(hopmark.snakefile())"]
    assert subprocess.check_output(where, cwd=study, text=True).startswith(str(home))


def test_init_leaves_a_users_files_alone(folder):
    mine = folder.study("title: Mine", "hops")
    assert "kept 1" in folder.hopmark("init", ".").stderr
    assert mine.read_text() == "title: Mine"
