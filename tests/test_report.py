import re

import pandas as pd
import pytest

from browser import assert_usable, pick_a_curve, reading, tooltip
from folder import Folder, in_process, pdf_text, value
from hopmark.report.engine.facts import method
from hopmark.table.table import gather

GEMINI = "simulators/machines/gemini.yaml"


@pytest.fixture(scope="module")
def slower(tmp_path_factory, builds):
    """The hops study on a Gemini whose routers take twice as long."""
    folder = Folder(tmp_path_factory.mktemp("slower")).with_builds(builds)
    machine = folder.edited_copy(GEMINI, "gemini-slow.yaml", ("0.1 us", "0.2 us"))
    sizes = ("[8 B, 64 B, 512 B, 4 KiB, 32 KiB, 256 KiB, 1 MiB, 4 MiB]", "[1 MiB, 4 MiB]")
    folder.edited_copy("config/studies/hops.yaml", "config/studies/hops.yaml", sizes)
    folder.measure(machine, "hops")
    folder.hopmark("report")
    return folder


def test_prose_and_verdicts_follow_the_data(slower):
    report = slower.results.reports / "gemini"
    claims = pd.read_csv(report / "claims.csv").set_index("id")
    assert list(claims["verdict"]) == ["misses"] + ["holds"] * 3 + ["not run"] * 9
    assert "0.201 µs more for each hop" in pdf_text(report / "report.pdf")
    assert "0.201\N{NO-BREAK SPACE}µs more for each hop" in (report / "index.html").read_text()


def test_the_pdf_has_the_parts_of_a_paper(slower):
    text = pdf_text(slower.results.reports / "gemini/report.pdf")
    parts = ["Abstract", "Platform", "Method", "Figure 4", "Claims", "Provenance", "References"]
    assert [part for part in parts if part not in text] == []
    assert "is longer than 11 hops" in text


def test_each_figure_is_saved_three_ways_and_labelled_simulated(slower):
    figures = slower.results.reports / "gemini/figures"
    for name in ("latency", "unidirectional", "bidirectional", "sizes"):
        assert "Simulated: gemini-slow" in (figures / f"{name}.svg").read_text()
        assert (figures / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert pd.read_csv(figures / f"{name}.csv")["simulated"].all()
    assert ">4 MiB<" in (figures / "sizes.svg").read_text()


def test_the_page_draws_live_charts_with_no_network(slower, browser):
    with reading(browser, slower.results.reports / "gemini/index.html") as page:
        assert page.locator("svg.marks").count() == 6
        assert re.search(r"Median\s+[\d.]+ GB/s", tooltip(page))
        assert pick_a_curve(page) == (0, 2, 3)


@pytest.mark.parametrize(
    ("name", "target", "nodes"),
    [
        ("bisection", "dragonfly", 8),
        ("congestion", "dragonfly", 32),
        ("noise", "dragonfly", 2),
        ("paradigms", "x1", 2),
        ("mini-apps", "x1", 2),
    ],
)
def test_a_bundled_report_without_claims_is_whole_and_works(built, browser, name, target, nodes):
    """Those with claims, and those of pingpong and linkscan, are opened where they are tested."""
    table = built.measure(target, name, nodes=f"nid[00000-{nodes - 1:05}]")
    assert "ok" in set(table["status"]) <= {"ok", "not run"}
    in_process("report")
    page = built.results.reports / name / "index.html"
    assert "ot measured" not in page.read_text()
    commands = pd.read_csv(next(page.parent.glob("figures/*.records.csv")))["command"]
    assert commands.str.endswith(f"--nodes 'nid[00000-{nodes - 1:05}]'").all()
    assert_usable(browser, page)
    if name == "congestion":  # Short messages wait in the queues of busy links.
        tail = {"metric": "time_p99", "victim": "ring", "size_bytes": 8}
        assert value(table, load="alltoall", **tail) > 1.3 * value(table, load="quiet", **tail)


def test_the_front_page_has_thumbnails_and_the_claims_by_role_and_verdict(slower, browser):
    claims = pd.read_csv(slower.results.reports / "gemini/claims.csv")
    with reading(browser, slower.results.reports / "index.html") as page:
        assert page.locator(".card img").evaluate("image => image.naturalWidth") > 0
        for (role, verdict), some in claims.groupby(["role", "verdict"]):
            cell = page.locator(f".glance .{role} .{verdict.replace(' ', '-')}")
            assert cell.inner_text().split() == [str(len(some)), *some["id"]]
        assert "A short message takes 1.5 µs and 0.1 µs more" in page.inner_text(".statements")
        assert page.locator("h2").first.inner_text() == "Nothing needs attention"
        page.click(".glance >> text=G1")
        assert "misses" in page.inner_text("#claims")


def test_a_study_without_a_report_gets_one_for_each_target(built):
    built.study("""
        sweeps:
          - {benchmark: latency, size: 8, pairs: {hops: 1..4, along: [x, z]}}
          - {benchmark: multipair, size: [0, 8, 1 MiB], pairs: {hops: 0, count: [1, 2]}}
    """)
    built.measure()
    built.measure(built.edited_copy(GEMINI, "copy.yaml"))
    built.hopmark("report")
    figures = built.results.reports / "mine/figures"
    assert set(pd.read_csv(figures / "latency.csv")["curve"]) == {"along X", "along Z"}
    assert "Hops between routers" in (figures / "latency.svg").read_text()
    assert pd.read_csv(figures / "multipair.csv")["curve"].nunique() == 2
    assert "1.60–1.91 µs" in pdf_text(built.results.reports / "mine/report.pdf")
    assert 'href="mine-copy/index.html"' in (built.results.reports / "index.html").read_text()


def test_the_method_tells_of_a_noisy_variant_of_a_deterministic_machine(built):
    built.study("""
        launches: 3
        sweeps:
          - {name: quiet, benchmark: latency, size: 8}
          - {name: noisy, benchmark: latency, size: 8, variant: unsynchronised}
    """)
    plan = built.plan("x1")
    built.measure("x1")
    sampling = " ".join(method(gather(built.results, [plan.id])))
    assert "Each point with noise was measured in 3 launches," in sampling
    assert "A deterministic simulation ran once" in sampling


def test_the_platform_has_each_value_in_its_unit_and_only_the_variants_that_ran(built):
    built.study("sweeps: [{benchmark: latency, size: 8, variant: unsynchronised}]")
    changed = ("  cache_line:", "  page_size: 4 KiB\n  copy_overhead: 2 us\n  cache_line:")
    built.measure(built.edited_copy("simulators/machines/x1.yaml", "paged.yaml", changed))
    built.hopmark("report")
    page = (built.results.reports / "mine/index.html").read_text().replace("\xa0", " ")
    assert re.search(r"Node page size</t.>\s*<td[^>]*>4 KiB", page)
    assert re.search(r"Node copy overhead</t.>\s*<td[^>]*>2 µs", page)
    assert re.findall(r"The variant (\S+) of", page) == ["unsynchronised"]


@pytest.mark.parametrize(
    ("target", "setting", "told"),
    [
        ("localhost", "point_limit: 2 s", True),
        ("localhost", "", False),
        ("gemini", "point_limit: 2 s", False),
    ],
)
def test_the_method_tells_of_a_point_limit_where_it_applies(folder, target, setting, told):
    folder.study(f"{setting}\nsweeps: [{{benchmark: bandwidth, size: 8}}]")
    folder.results.save_plan(plan := folder.plan(target))
    sampling = " ".join(method(gather(folder.results, [plan.id])))
    assert ("and a shorter window, to stay near the limit of 2 s a point." in sampling) == told


@pytest.mark.real
def test_real_measurements_get_bands_with_their_true_confidence(built):
    built.study("launches: 3\nbudget: 1 ms\nsweeps: [{benchmark: latency, size: [8, 64]}]")
    built.measure("localhost")
    built.hopmark("report")
    report = built.results.reports / "mine"
    assert "bands are 75% con" in pdf_text(report / "report.pdf")
    assert "mark-area" in (report / "figures/latency.svg").read_text()
    assert "imulated" not in pdf_text(report / "report.pdf")
