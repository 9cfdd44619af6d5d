"""How many messages meet on one link."""

import itertools
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from hopmark.topology.graph import Topology


def busiest(topology: Topology, messages: Iterable[tuple[str, str]]) -> int:
    """In one direction, if each goes from a node to a node."""
    loads: Counter[tuple[int, int]] = Counter()
    for (source, destination), count in Counter(messages).items():
        for link in _route(topology, source, destination):
            loads[link] += count
    return max(loads.values(), default=0)


@lru_cache(maxsize=2**16)
def _route(topology: Topology, source: str, destination: str) -> list[tuple[int, int]]:
    return list(itertools.pairwise(topology.path(topology.router_of(source, 0), destination)))


def are_joined(topology: Topology, nodes: list[str]) -> bool:
    listed = set(nodes) <= topology.routers_of.keys()
    return listed and all(topology.hops(nodes[0], node) is not None for node in nodes)
