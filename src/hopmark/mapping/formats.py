"""A placement, in the forms that launchers read."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Placed(NamedTuple):
    hosts: list[str]
    """By rank."""
    nodes: list[str]
    """Of the allocation, in the launcher's order."""


def _hostfile(placed: Placed) -> Iterator[str]:
    yield from placed.hosts


def _rankfile(placed: Placed) -> Iterator[str]:
    taken: Counter[str] = Counter()
    for rank, host in enumerate(placed.hosts):
        yield f"rank {rank}={host} slot={taken[host]}"
        taken[host] += 1


def _mpich(placed: Placed) -> Iterator[str]:
    """The ranks of each node in turn."""
    ranks: dict[str, list[str]] = {node: [] for node in placed.nodes}
    for rank, host in enumerate(placed.hosts):
        ranks[host].append(str(rank))
    yield from map(",".join, filter(None, ranks.values()))


class Format(NamedTuple):
    file_name: str
    lines: Callable[[Placed], Iterator[str]]

    def text(self, placed: Placed) -> str:
        return "".join(f"{line}\n" for line in self.lines(placed))


FORMATS = {
    "hostfile": Format("hostfile", _hostfile),
    "rankfile": Format("rankfile", _rankfile),
    "mpich": Format("MPICH_RANK_ORDER", _mpich),
}
