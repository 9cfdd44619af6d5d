"""The components of a fabric that the traffic from one node to another crosses."""

import itertools
from collections import Counter
from collections.abc import Container, Mapping
from functools import cache
from typing import NamedTuple

from hopmark.topology.fabric import Fabric
from hopmark.topology.graph import Topology
from hopmark.topology.links import Channel, Link

NIC, LINK, SWITCH, LINKS_OF = "NIC", "link", "switch", "links of"
ROUTE = "route"
"""The kind of component that a finding names if no NIC, link or switch explains its pairs."""
SENDING, RECEIVING = "when sending", "when receiving"
Pair = tuple[str, str]
"""A sender and a receiver."""


class RouteComponent(NamedTuple):
    """A NIC, link or switch, or only one direction of it."""

    kind: str
    name: str
    direction: str = ""

    def whole(self) -> "RouteComponent":
        return RouteComponent(self.kind, self.name)


def route_between(pair: Pair) -> RouteComponent:
    return RouteComponent(ROUTE, " to ".join(pair))


class RouteKind(NamedTuple):
    """A class of routes that should have the same bandwidth."""

    hops: int | None
    link_classes: tuple[str, ...] = ()


class Route(NamedTuple):
    parts: frozenset[RouteComponent]
    """The components that the route is known to cross, both with and without their direction."""
    resources: frozenset[object]
    """The resources that the route may use. Routes that share none should not slow each other."""
    kind: RouteKind


class Routes:
    def __init__(
        self,
        topology: Topology | None,
        nic: int,
        known: bool,
        class_rates: Mapping[str, float] = {},
        unplaced: Container[str] = (),
    ) -> None:
        """Find one NIC's routes. Unless they are `known`, use what all shortest paths share.

        `class_rates` has the expected bandwidth of each class of link, if the target states it. The
        `unplaced` nodes are treated as absent from the topology.
        """
        self.topology, self.nic, self.known, self.class_rates = topology, nic, known, class_rates
        self._unplaced = unplaced
        self._fabric = topology if isinstance(topology, Fabric) else None
        self.link_count = len(topology.links) if topology else 0
        channels = list(topology.channels()) if topology else []
        self._links_at = Counter(channel.source for channel in channels)
        self._parallel = Counter((channel.source, channel.destination) for channel in channels)
        self.stands_for: dict[RouteComponent, int] = {}
        """For each component of the kind "links of", how many links it stands for."""
        self._links: dict[str, Link] = {}
        self.is_torus = bool(topology and not topology.distance_classes())
        self.of, self.router = cache(self.find), cache(self._router)
        self._link, self._switch = cache(self._link_parts), cache(self._switch_part)
        self._nic, self._kind = cache(_nic_parts), cache(RouteKind)

    @classmethod
    def of_site(cls, topology: Topology | None, nic: int | None) -> "Routes":
        """Find the routes of a real machine, which are known only from its forwarding tables.

        If no NIC is chosen, it is unknown which of several adapters a host uses.
        """
        if not isinstance(topology, Fabric):
            return cls(topology, nic or 0, known=False)
        number, known = nic or 0, topology.forwarding is not None
        unplaced = {
            node
            for node, ports in topology.ports_of.items()
            if (nic is None and len(ports) > 1)
            or number >= len(ports)
            or any(index <= number for index, *_ in topology.lacking_ports(node))
            or (known and not topology.knows_routes_to(node, number))
        }
        return cls(topology, number, known, unplaced=unplaced)

    def _router(self, node: str) -> int | None:
        if not self.topology or node not in self.topology.routers_of or node in self._unplaced:
            return None
        return self.topology.router_of(node, self.nic)

    def switch_of(self, node: str) -> RouteComponent | None:
        router = self.router(node)
        return None if router is None else self._switch(router)

    def find(self, pair: Pair) -> Route:
        sender, receiver = pair
        parts = {*self._nic(sender, SENDING), *self._nic(receiver, RECEIVING)}
        first, last = map(self.router, pair)
        topology = self.topology
        if (
            not topology
            or first is None
            or last is None
            or topology.router_hops(first, last) is None
        ):
            return Route(frozenset(parts), frozenset(pair), RouteKind(None))
        route = topology.route(first, receiver, self.nic)
        # A link is taken whole, because acknowledgements would queue behind traffic that comes
        # the other way. A torus's router cannot feed all its links at once.
        resources: set[object] = {*pair, *(channel.link for channel in route)}
        if self.is_torus:
            resources.update([first], (channel.destination for channel in route))

        steps = [(channel.link, channel.source, channel.destination) for channel in route]
        if not self.known:
            out, back = topology.common_route(first, last), topology.common_route(last, first)
            steps = [(c.link, c.source, c.destination) for c in out]
            steps += [(c.link, c.destination, c.source) for c in back]
            if len(out) < len(route):
                for start, common in ((first, out), (last, back)):
                    end = common[-1].destination if common else start
                    parts.add(links := RouteComponent(LINKS_OF, topology.router_name(end)))
                    self.stands_for[links] = self._links_at[end]
                    resources.add(links)  # Any two routes may share one of them.
        parts.update(map(self._switch, itertools.chain([first, last], *(s[1:] for s in steps))))
        parts.update(*(self._link(link, destination) for link, _, destination in steps))
        classes = tuple(sorted({channel.link_class for channel in route}))
        return Route(frozenset(parts), frozenset(resources), self._kind(len(route), classes))

    def part_of(self, channel: Channel) -> RouteComponent:
        return self._link(channel.link, channel.destination)[1]

    def links_of(self, switch: str) -> dict[int, RouteComponent]:
        """Return a switch's links to other switches, by the switch's own port."""
        channels = self.topology.channels() if self.topology else ()
        own = (channel for channel in channels if self._switch(channel.source).name == switch)
        return {channel.port: self.part_of(channel).whole() for channel in own}

    def capacity(self, link: Link) -> float:
        """Return the bytes a second that a healthy link carries each way, or 0 if unknown."""
        assert self.topology
        if link.link_class in self.class_rates:
            return self.class_rates[link.link_class] * self.topology.link_share(link)
        return self._fabric.trunks[link.position].rate.bytes_per_s if self._fabric else 0

    def ends(self, part: RouteComponent) -> list[tuple[str, int]]:
        """Return the devices at the ends of a component's cable, each with its port or else 0."""
        if part.kind == LINK:
            return self._link_ends(self._links[part.name])
        if part.kind == NIC and self._fabric and self.router(part.name) is not None:
            cable = self._fabric.cable_of(self._fabric.host_port(part.name, self.nic))
            return [self._fabric.end_name(cable.second), self._fabric.end_name(cable.first)]
        return []

    def _link_ends(self, link: Link) -> list[tuple[str, int]]:
        """Return a link's ends. Without a fabric description, ports just number parallel links."""
        first, second = sorted((link.first, link.second))
        numbered = self._fabric or self._parallel[first.router, second.router] > 1
        return [(self._switch(p.router).name, p.number if numbered else 0) for p in (first, second)]

    def _switch_part(self, router: int) -> RouteComponent:
        assert self.topology
        return RouteComponent(SWITCH, self.topology.router_name(router))

    def _link_parts(self, link: Link, destination: int) -> tuple[RouteComponent, RouteComponent]:
        """Return two components: the whole link, and its direction towards `destination`."""
        name = " to ".join(f"{s} port {port}" if port else s for s, port in self._link_ends(link))
        self._links[name] = link
        return RouteComponent(LINK, name), RouteComponent(
            LINK, name, f"towards {self._switch(destination).name}"
        )


def _nic_parts(node: str, direction: str) -> tuple[RouteComponent, RouteComponent]:
    return RouteComponent(NIC, node), RouteComponent(NIC, node, direction)
