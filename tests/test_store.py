import json
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from folder import value
from hopmark import InputError, load_table
from hopmark.core.files import create_file, replacing_folder


def test_of_many_writers_of_one_record_exactly_one_wins(tmp_path):
    path = tmp_path / "record"
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: create_file(path, str(n) * 10**5), range(8)))
    assert won.count(True) == 1
    assert path.read_text() == str(won.index(True)) * 10**5
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_runs_out_of_room_leaves_nothing(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError, match="record"):
            create_file(tmp_path / "record", "x" * 2 * 10**6)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_report_that_fails_to_render_leaves_the_old_one(tmp_path):
    with replacing_folder(tmp_path / "report") as draft:
        (draft / "page").write_text("old")
    with pytest.raises(RuntimeError), replacing_folder(tmp_path / "report") as draft:
        (draft / "page").write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["old"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "Upgrade Hopmark"),
        (lambda text: '{"format_version": 7}', "format version 7"),
    ],
)
def test_an_unreadable_record_is_named_and_never_passed_over(built, spoil, message):
    built.study("sweeps: [{benchmark: latency, size: 8}]")
    built.measure()
    (path,) = built.results.root.glob("records/*/*/*/*.json")
    assert not path.stat().st_mode & 0o222
    path.chmod(0o644)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=f"launch-001.json: .*{message}"):
        load_table()


def test_what_format_version_1_stored_still_opens_whole(folder):
    """Never edit these files: they hold every later release to its promise."""
    shutil.copytree(Path(__file__).parent / "data/format-1", folder.root, dirs_exist_ok=True)
    table = load_table()
    assert value(table, "bandwidth", hops=1) == pytest.approx(7.99e9, rel=0.002)
    assert table.groupby("hops")["status"].first().to_dict() == {1: "ok", 12: "not run"}
    assert "1 equivalent" in folder.hopmark("compare", "baselines/gemini.json", "v1").stdout
    folder.hopmark("report")
    assert "7.99" in (folder.results.reports / "kept/index.html").read_text()
