"""Any network of named switches: trees, dragonflies, and what a site's files describe."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from hopmark.core.units import counted
from hopmark.topology.graph import Channel, Topology, UnavailableError, numbered_nodes

Link = tuple[str, str, str]
"""Two switches, the upper first if one is, and the link's class."""

_SAMPLED_SWITCHES = 64


class Switched(Topology):
    def __init__(
        self,
        kind: str,
        nodes: Mapping[str, Iterable[str]],
        links: Sequence[Link],
        implied: Iterable[str] = (),
    ) -> None:
        """`nodes` are by switch. `implied` switches stand for a fabric that no file describes."""
        self.kind = kind
        self._nodes = {switch: list(below) for switch, below in nodes.items()}
        self._links = links
        self._names = list(dict.fromkeys([*nodes, *(end for link in links for end in link[:2])]))
        self._implied = set(implied)
        self._index = {name: index for index, name in enumerate(self._names)}
        self.router_count = len(self._names)
        self.link_classes = list(dict.fromkeys(link_class for _, _, link_class in links))

        attached: dict[str, tuple[int, ...]] = {}
        for switch, below in self._nodes.items():
            for node in below:
                attached[node] = (*attached.get(node, ()), self._index[switch])
        self.routers_of = attached
        self._neighbours = defaultdict(list)
        self._class_of: dict[tuple[int, int], str] = {}
        for channel in self.channels():
            self._neighbours[channel.source].append(channel.destination)
            self._class_of[channel.source, channel.destination] = channel.link_class
        self._distances = cache(self._search)
        self._closer = cache(self._find_closer)

    def describe(self) -> str:
        noun = "block" if self.kind == "blocks" else "chassis" if self._implied else "switch"
        count = self.router_count - len(self._implied)
        many = f"{count:,} chassis" if noun == "chassis" else counted(count, noun)
        return many if noun == "block" else f"{self.kind} of {many}"

    def details(self) -> dict[str, object]:
        below: dict[str, list[str]] = defaultdict(list)
        for upper, lower, _ in self._links:
            below[upper] += [lower] * (lower not in self._implied)
        listed = {
            name: {"nodes": self._nodes.get(name, []), "switches": below[name]}
            for name in self._names
            if name not in self._implied
        }
        return {"blocks" if self.kind == "blocks" else "switches": listed}

    def channels(self) -> Iterator[Channel]:
        for position, (first, second, link_class) in enumerate(self._links):
            yield Channel(self._index[first], self._index[second], link_class, position)
            yield Channel(self._index[second], self._index[first], link_class, position)

    def router_hops(self, first: int, second: int) -> int | None:
        return self._distances(first).get(second)

    def router_name(self, router: int) -> str:
        return self._names[router]

    def path(self, router: int, node: str, nic: int = 0) -> list[int]:
        path, goal = [router], self.router_of(node, nic)
        while path[-1] != goal:
            closer = self._closer(path[-1], goal)
            spread = self.spread.get(self._class_of[path[-1], closer[0]])
            path.append(closer[self.node_numbers[node] // spread % len(closer) if spread else 0])
        return path

    def sure_path(self, router: int, goal: int) -> list[int]:
        path = [router]
        while len(closer := self._closer(path[-1], goal)) == 1:
            path += closer
        return path

    def _find_closer(self, router: int, goal: int) -> list[int]:
        distance = self._distances(goal)
        return [other for other in self._neighbours[router] if distance[other] < distance[router]]

    def routers_at(self, router: int, hops: int, along: str | None) -> Iterator[int]:
        if along is not None:
            raise UnavailableError(f"a {self.describe()} has no dimension {along}")
        return (other for other, far in self._distances(router).items() if far == hops)

    def distance_classes(self) -> list[int]:
        """As seen from a sample of the switches, so that a large machine stays quick."""
        edge = [self._index[switch] for switch, below in self._nodes.items() if below]
        sample = edge[:: 1 + len(edge) // _SAMPLED_SWITCHES]
        found = {self._distances(a).get(b) for a in sample for b in edge}
        return sorted(hops for hops in found if hops is not None)

    def _search(self, router: int) -> dict[int, int]:
        distance, queue = {router: 0}, [router]
        for here in queue:
            for there in self._neighbours[here]:
                if there not in distance:
                    distance[there] = distance[here] + 1
                    queue.append(there)
        return distance


def _filled(switches: list[str], per_switch: int, names: Sequence[str]) -> dict[str, list[str]]:
    nodes: dict[str, list[str]] = {switch: [] for switch in switches}
    for node, (index,) in numbered_nodes(len(switches), per_switch, names).items():
        nodes[switches[index]].append(node)
    return nodes


def crossbar(size: int, names: Sequence[str]) -> Switched:
    return Switched("crossbar", _filled(["switch"], size, names), [])


def fat_tree(
    pods: int, leaves: int, spines: int, cores: int, per_leaf: int, names: Sequence[str]
) -> Switched:
    """In a pod, each leaf has a link to each spine. The nth spines of all pods share `cores`."""
    in_pods = list(itertools.product(range(pods), range(leaves)))
    links = [(f"spine{p}.{s}", f"leaf{p}.{n}", "spine") for p, n in in_pods for s in range(spines)]
    if pods > 1:
        upper = itertools.product(range(pods), range(spines), range(cores))
        links += [(f"core{s}.{c}", f"spine{p}.{s}", "core") for p, s, c in upper]
    tree = Switched(
        "fat tree", _filled([f"leaf{p}.{n}" for p, n in in_pods], per_leaf, names), links
    )
    tree.spread = {"spine": 1, "core": spines}
    return tree


def dragonfly(groups: int, routers: int, per_router: int, names: Sequence[str]) -> Switched:
    """All to all in a group, and one link between any two groups, dealt round their routers."""
    links = [
        (f"g{group}r{a}", f"g{group}r{b}", "local")
        for group in range(groups)
        for a, b in itertools.combinations(range(routers), 2)
    ]
    links += [
        (f"g{a}r{(b - 1) % routers}", f"g{b}r{a % routers}", "global")
        for a, b in itertools.combinations(range(groups), 2)
    ]
    switches = [f"g{group}r{router}" for group in range(groups) for router in range(routers)]
    return Switched("dragonfly", _filled(switches, per_router, names), links)
