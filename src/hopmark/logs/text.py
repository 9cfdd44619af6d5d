"""A log's bytes as clean lines, whatever editor, terminal or launcher they passed through."""

import codecs
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

CUT = "\N{HORIZONTAL ELLIPSIS}"
"""Ends a line that may be incomplete, so that its last word is no number and no name."""

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
# Of srun --label, mpirun --tag-output and mpiexec -prepend-rank. NetPIPE numbers its rows alike.
_LABEL = r" *(\d+):(?: |$)(?! *\d+ bytes)|\[\w+,(\d+)\]<std(?:out|err)>:|\[(\d+)\] "
_LABELLED, _ANY_LABELLED = re.compile(_LABEL), re.compile(rf"\n(?:{_LABEL})")
_ROW = re.compile(r"(?:\d+:)?\s*\d+(?:\s+[\d.]+)*\s+(?:\d+\.(\d+)|(Pass))")


class Text(NamedTuple):
    content: str
    numbers: Sequence[int]
    """Of each line, in the file."""


def decode(content: bytes) -> str:
    """With newlines for line ends. A stray byte in a warning must not cost the whole log."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8", errors="replace")
    return text.replace("\N{BYTE ORDER MARK}", "").replace("\r\n", "\n").replace("\r", "\n")


def clean(text: str) -> Text:
    lines = _COLOUR.sub("", text).split("\n")
    if lines[-1].strip() and not _is_whole(lines[-1], "".join(lines[-2:-1])):
        lines[-1] += CUT
    content = "\n".join(lines)
    if not _ANY_LABELLED.search("\n" + content):
        return Text(content, range(1, len(lines) + 1))

    # Ranks write at once, so each one's lines are put together.
    ranks: dict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        if label := _LABELLED.match(line):
            lines[index] = line[label.end() :]
        ranks[label[1] or label[2] or label[3] if label else ""].append(index)
    order = [index for indices in ranks.values() for index in indices]
    return Text("\n".join(lines[index] for index in order), [index + 1 for index in order])


def _is_whole(last: str, before: str) -> bool:
    """Tables have fixed decimals, so a row that ends just as the one above has lost nothing."""
    shapes = [
        (len(line.split()), len(row[1] or ""), row[2]) if (row := _ROW.fullmatch(line)) else None
        for line in (last, before)
    ]
    return shapes[0] is not None and shapes[0] == shapes[1]
