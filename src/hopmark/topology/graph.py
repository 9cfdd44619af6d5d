"""What every topology is: nodes attached to routers, and channels between routers."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

MAX_NODES = 1_000_000


class UnavailableError(Exception):
    """A target cannot supply a placement. The text is the reason shown beside 'not run'."""


class Channel(NamedTuple):
    """One direction of a link."""

    source: int
    destination: int
    link_class: str
    position: int = 0
    """Counts the links of a class along their dimension, from 0."""


Rates = Callable[[Channel], float]
"""Of each channel, in any one unit."""


class Topology(ABC):
    """Routers are numbered from 0. Hops are counted between them: 0 on the same one."""

    kind: str
    router_count: int
    routers_of: Mapping[str, tuple[int, ...]]
    """By node name, in the machine's own order. A node with several NICs may have several."""

    link_classes: Sequence[str]
    spread: Mapping[str, int] = {}
    """Of several channels that lead closer, a router takes the first listed. But if that one's
    class is here, it takes number (destination node // this value), counting round and round."""

    @abstractmethod
    def channels(self) -> Iterator[Channel]: ...

    @abstractmethod
    def router_hops(self, first: int, second: int) -> int | None:
        """None if no route joins them."""

    @abstractmethod
    def path(self, router: int, node: str, nic: int = 0) -> list[int]:
        """The routers from one to a node's, as the simulator routes. The two must be joined."""

    @abstractmethod
    def sure_path(self, router: int, goal: int) -> list[int]:
        """From one router towards another, as far as there is only one shortest way."""

    @abstractmethod
    def router_name(self, router: int) -> str: ...

    @abstractmethod
    def routers_at(self, router: int, hops: int, along: str | None) -> Iterator[int]:
        """Routers so many hops away. Raises UnavailableError if the shape can have none."""

    @abstractmethod
    def describe(self) -> str: ...

    def distance_classes(self) -> list[int]:
        """The hop counts that set kinds of pair apart. None where distance is a gradient."""
        return []

    def details(self) -> dict[str, object]:
        """For `hopmark topology --json`."""
        return {}

    def router_of(self, node: str, nic: int) -> int:
        """A node's NICs are dealt round its routers."""
        return self.routers_of[node][nic % len(self.routers_of[node])]

    @cached_property
    def node_numbers(self) -> dict[str, int]:
        return {node: index for index, node in enumerate(self.routers_of)}

    def hops(self, first: str, second: str) -> int | None:
        ends = ((a, b) for a in self.routers_of[first] for b in self.routers_of[second])
        return min((h for a, b in ends if (h := self.router_hops(a, b)) is not None), default=None)

    def nodes_by_router(self, nodes: Sequence[str]) -> dict[int, list[str]]:
        groups = defaultdict(list)
        for node in nodes:
            for router in self.routers_of.get(node, ()):
                groups[router].append(node)
        return dict(groups)


def numbered_nodes(
    routers: int, per_router: int, names: Sequence[str] = ()
) -> dict[str, tuple[int, ...]]:
    """Nodes that fill the first routers in order."""
    names = names or [f"nid{index:05d}" for index in range(routers * per_router)]
    if len(names) > routers * per_router:
        raise ValueError(f"{len(names):,} nodes are named, but {routers * per_router:,} fit.")
    return {name: (index // per_router,) for index, name in enumerate(names)}
