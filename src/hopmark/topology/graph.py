"""What every topology is: nodes attached to routers, and channels between routers."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple


class UnavailableError(Exception):
    """A target cannot supply a placement. The text is the reason shown beside 'not run'."""


class Channel(NamedTuple):
    """One direction of a link."""

    source: int
    destination: int
    link_class: str
    position: int
    """Counts the links of a class along their dimension, from 0."""


class Topology(ABC):
    """Routers are numbered from 0. Hops are counted between them: 0 on the same one."""

    router_count: int
    router_of: Mapping[str, int]
    """By node name, in the machine's own order."""

    link_classes: Sequence[str]

    @abstractmethod
    def channels(self) -> Iterator[Channel]:
        """Every channel. Of several that lead closer, a router takes the first listed."""

    @abstractmethod
    def router_hops(self, first: int, second: int) -> int: ...

    @abstractmethod
    def routers_at(self, router: int, hops: int, along: str | None) -> Iterator[int]:
        """Routers so many hops away. Raises UnavailableError if the shape can have none."""

    @abstractmethod
    def describe(self) -> str: ...

    def hops(self, first: str, second: str) -> int:
        return self.router_hops(self.router_of[first], self.router_of[second])


class Allocation:
    """The nodes that a job has, and their topology if it is known."""

    def __init__(
        self, nodes: Sequence[str], ranks_per_node: int, topology: Topology | None = None
    ) -> None:
        self.nodes = nodes
        self.ranks_per_node = ranks_per_node
        self.topology = topology

    @cached_property
    def _by_router(self) -> dict[int, list[str]]:
        assert self.topology is not None
        groups = defaultdict(list)
        for node in self.nodes:
            groups[self.topology.router_of[node]].append(node)
        return dict(groups)

    def nodes_apart(self, hops: int, along: str | None) -> tuple[str, str]:
        """The first two nodes at a distance."""
        if self.topology is None:
            raise UnavailableError("the target has no topology, so hop counts are unknown")
        for router, here in self._by_router.items():
            for other in self.topology.routers_at(router, hops, along):
                there = self._by_router.get(other, [])
                partner = next((node for node in there if node != here[0]), None)
                if partner is not None:
                    return here[0], partner
        raise UnavailableError("no two nodes of the allocation are that far apart")
