"""Whatever surrounds a line or splits a row, each tool's output gives the same tables."""

import random
import re
from pathlib import Path

import pytest

import logs
import tool_logs
from hopmark import InputError
from hopmark.importers.logs.reading import read_log

OUTPUTS = {name: text for name, text in logs.ALL.items() if name != "CSV"}
OUTPUTS |= {f"{name} of a fabric": text for name, text in tool_logs.ALL.items()}

STAMPS = [
    "2024-03-01T10:20:{s}.123456789Z ",
    "[2024-03-01 10:20:{s}] ",
    "2024-03-01 10:20:{s},125 INFO ",
    "2024-03-01T10:20:{s}.5+01:00 stdout F ",
    "Mar 01 10:20:{s} ",
    "Fri Mar  1 10:20:{s} UTC 2024: ",
    "[10:20:{s}] ",
    "[  12{s}.123456] ",
    "17092884{s}.125 ",
]
LABELS = [
    "{rank}: ",
    "  {rank}: ",
    "[{rank}] ",
    "[1,{rank}]<stdout>:",
    "    [1,{rank}]<stdout>:",
    "Fri Mar  1 10:20:{s} 2024[1,{rank}]<stdout>:",
    "[prterun-box-77@1,{rank}]<stdout>: ",
    "nid00{rank} {rank}: ",
    "box{rank}: ",
    "[pod/job-{rank}/main] ",
    "worker-{rank}  | ",
    "3: [1,{rank}]<stdout>:",
]
PREFIXES = ["", *STAMPS, *LABELS]
LIBRARY_MESSAGES = [
    "[box1:04711] mca_base_component_repository_open: unable to open 2 components",
    "[1709288400.123456] [box1:4711 :0]  ucp_context.c:1849 UCX  WARN  unused variable",
]
OTHER_MESSAGES = [
    "box1:4711:4730 [0] NCCL INFO Channel 01/0 : 3[1] -> 0[0] via NET/IB/0",
    "Conflicting CPU frequency values detected: 1200.000000 != 2600.000000",
    "WARNING: There was a problem with 2 ports",
]
# The rows that a tool may flush in pieces.
ROW = re.compile(r" *(?:\d+:? +[\d.]+ |\d+ +\d+\.\d+|Final:|Copy:|Triad:|shmem_)(?!.*-out|.*out-)")


def tables(text):
    return read_log(text, Path("log")).tables


def prefixed(prefix, noise, line, rank=0):
    return prefix.format(rank=rank, s=noise.randrange(10, 60)) + line


def wrapped(text, prefix, noise, change):
    """Put a prefix before each line, and other ranks' rows between them."""
    lines = []
    for line in text.splitlines():
        lines += [prefixed(prefix, noise, piece) for piece in change(line, noise)]
        if "{rank}" in prefix and noise.random() < 0.3:
            lines.append(prefixed(prefix, noise, "   16   7.25", rank=1))
    return "\n".join(lines) + "\n"


def cut_point(line, noise):
    """Anywhere after the first cell, or in NetPIPE's rows after the size."""
    start = re.match(r"\s*(?:\d+: +\S+ +\S+ |\S+ *)", line).end()
    return noise.randint(start, len(line))


def unchanged(line, noise):
    return [line]


def between_lines(line, noise):
    return [line, *noise.sample(LIBRARY_MESSAGES + OTHER_MESSAGES, noise.randrange(3))]


def split_by_a_library(line, noise):
    if not re.search(r"\d\.\d", line) or re.search(r"\d:\d\d|#", line) or line.startswith("5."):
        return [line]
    at = cut_point(line, noise)
    return [line[:at] + noise.choice(LIBRARY_MESSAGES), *LIBRARY_MESSAGES[:1], line[at:]]


def split_by_anything(line, noise):
    if not ROW.match(line) or line.startswith("      12.14"):
        return [line]
    ends = [match.end() for match in re.finditer(r"\S(?=\s)", line.rstrip())][1:]
    if "-->" in line:  # NetPIPE prints all before its arrow at once.
        ends = [end for end in ends if end > line.index("-->")]
    if not ends:
        ends = [re.match(r"\s*\S+\s*", line).end()]
    at = noise.choice(ends)
    return [line[:at] + noise.choice(OTHER_MESSAGES), noise.choice(OTHER_MESSAGES), line[at:]]


@pytest.mark.parametrize("name", OUTPUTS)
def test_any_prefix_and_any_interleaving_give_the_same_tables(name):
    noise, expected = random.Random(name), tables(OUTPUTS[name])
    assert expected
    changes = [unchanged, between_lines, split_by_a_library]
    if not name.startswith("NP_OUT"):  # a file of its own, which has no header to be known by
        changes.append(split_by_anything)
    stacked = [noise.choice(STAMPS) + noise.choice(LABELS) for _ in range(6)]
    for prefix in [*PREFIXES, *stacked]:
        for change in changes:
            text = wrapped(OUTPUTS[name], prefix, noise, change)
            assert tables(text) == expected, f"{change.__name__}:\n{text}"


@pytest.mark.parametrize("name", OUTPUTS)
def test_open_mpi_may_tag_each_piece_of_any_line(name):
    noise, text = random.Random(name), ""
    for line in OUTPUTS[name].splitlines():
        first, second = sorted(noise.choices(range(len(line) + 1), k=2))
        text += f"[1,0]<stdout>:{line[:first]}[1,0]<stdout>:{line[first:second]}"
        text += f"[1,1]<stdout>:4 2.50\n[1,0]<stdout>:{line[second:]}\n"
    assert tables(text) == tables(OUTPUTS[name])


@pytest.mark.parametrize("label", ["0: ", "[0] "])
def test_other_labels_may_be_repeated_within_a_row(label):
    text = re.sub(r"(?m)^|(?=  20\.00)", label, tool_logs.NCCL.rstrip()) + "\n"
    assert tables(text) == tables(tool_logs.NCCL)


def points(text, metric, *axes):
    """Each value of a metric, or why it has none, by some of its axes."""
    found = {}
    for table in tables(text):
        gaps = {gap.row: gap.status for gap in table.gaps if gap.metric == metric}
        for row, value in enumerate(table.values.get(metric, ())):
            cells = table.cells | {"size": table.sizes[row], "benchmark": table.benchmark}
            key = tuple((cells | {"launch": table.launches[row]}).get(axis) for axis in axes)
            assert key not in found
            found[key] = gaps.get(row, value)
    return found


def values(text):
    return {value for table in tables(text) for row in table.values.values() for value in row}


@pytest.mark.parametrize("name", [name for name in tool_logs.ALL if name != "NETGAUGE"])
def test_a_log_cut_at_any_byte_gives_no_wrong_value(name):
    text = tool_logs.ALL[name]
    whole = values(text) | {None}
    assert len(whole) > 1
    for end in range(len(text)):
        assert values(text[:end]) <= whole, text[:end]


def test_a_row_whose_rest_never_comes_gives_no_value():
    for message in (*LIBRARY_MESSAGES, *OTHER_MESSAGES):
        cut = logs.osu_latency(sizes=(1, 2))[:-2] + message + "\n"
        assert values(cut) == values(cut + logs.osu_latency(sizes=[1])) == {11e-6, None}


def garbled(noise):
    """Some lines of any tools, of which a few are damaged."""
    lines = "".join(noise.sample(list(OUTPUTS.values()), 2)).splitlines()
    odd = ["", "0", "-1", "nan", "1e999", "9" * 30, "\N{SUPERSCRIPT TWO}", "|", "=", "null", "[]"]
    for _ in range(noise.randrange(1, 8)):
        at = noise.randrange(len(lines))
        line, other = lines[at], noise.choice(lines)
        words = re.split(r"(\w+(?:\.\d+)?)", line)
        words[noise.randrange(len(words))] = noise.choice(odd)
        spliced = line[: noise.randrange(80)] + other[noise.randrange(80) :]
        stamped = prefixed(noise.choice(PREFIXES), noise, line)
        lines[at] = noise.choice([other, "", spliced, stamped, "".join(words), "".join(words)])
    return "\n".join(lines) + noise.choice(["", "\n"])


def test_a_garbled_log_of_any_tool_is_read_or_refused():
    noise, read_some = random.Random(2), 0
    for _ in range(600):
        try:
            read_some += bool(tables(garbled(noise)))
        except InputError as error:
            assert "perflog" in str(error)
    assert read_some > 500
