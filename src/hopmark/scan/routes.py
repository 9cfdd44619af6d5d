"""The parts of a fabric that the traffic between two nodes crosses."""

import itertools
from functools import cache
from typing import NamedTuple

from hopmark.topology.graph import Topology

NIC, LINK, SWITCH, BEYOND = "NIC", "link", "switch", "links of"
Pair = tuple[str, str]
"""Two nodes, in the order of their names."""


class Part(NamedTuple):
    kind: str
    name: str


class Route(NamedTuple):
    """Of both directions."""

    parts: frozenset[Part]
    """Those that it is known to cross."""
    claims: frozenset[object]
    """Two routes with none of these in common should not slow each other."""
    kind: tuple[object, ...]
    """Routes of a kind should be equally quick. It begins with their length."""


def pair_of(first: str, second: str) -> Pair:
    return (first, second) if first < second else (second, first)


class Routes:
    def __init__(self, topology: Topology | None, nic: int, known: bool) -> None:
        """Unless the routing is `known`, only what all shortest paths have in common counts."""
        self.topology, self.nic, self.known = topology, nic, known
        channels = topology.channels() if topology else ()
        self._class_of = {channel[:2]: channel.link_class for channel in channels}
        self.link_count = len(self._class_of) // 2
        # A torus's router cannot feed all its links at once.
        self._whole_routers = bool(topology and not topology.distance_classes())
        self.of = cache(self.find)
        self._link, self._switch = cache(self._name_link), cache(self._name_switch)

    def router(self, node: str) -> int | None:
        listed = self.topology and node in self.topology.routers_of
        return self.topology.router_of(node, self.nic) if self.topology and listed else None

    def switch_of(self, node: str) -> Part | None:
        router = self.router(node)
        return None if router is None else self._switch(router)

    def find(self, pair: Pair) -> Route:
        parts = {Part(NIC, node) for node in pair}
        first, second = map(self.router, pair)
        topology = self.topology
        if (
            not topology
            or first is None
            or second is None
            or topology.router_hops(first, second) is None
        ):
            return Route(frozenset(parts), frozenset(pair), (None,))
        paths = [topology.path(first, pair[1], self.nic), topology.path(second, pair[0], self.nic)]
        steps = [step for path in paths for step in itertools.pairwise(path)]
        claims = {*pair, *(self._link(*step) for step in steps)}
        claims.update(*paths if self._whole_routers else ())

        sure = (
            paths
            if self.known
            else [topology.sure_path(first, second), topology.sure_path(second, first)]
        )
        for path in sure:
            parts.update(
                map(self._switch, path), itertools.starmap(self._link, itertools.pairwise(path))
            )
            if len(path) < len(paths[0]):
                parts.add(Part(BEYOND, topology.router_name(path[-1])))
        classes = sorted({self._class_of[step] for step in steps})
        return Route(frozenset(parts), frozenset(claims), (len(paths[0]) - 1, *classes))

    def _name_switch(self, router: int) -> Part:
        assert self.topology
        return Part(SWITCH, self.topology.router_name(router))

    def _name_link(self, *routers: int) -> Part:
        return Part(LINK, " to ".join(self._switch(router).name for router in sorted(routers)))
