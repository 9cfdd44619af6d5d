"""Tori, meshes and hypercubes."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from hopmark.topology.graph import Channel, Topology, UnavailableError, numbered_nodes

MAX_EXTENT = 4096


class Torus(Topology):
    """Routing is by dimension, in the order given. The last dimension varies fastest."""

    def __init__(
        self,
        extents: Mapping[str, int],
        nodes_per_router: int,
        wrap: bool,
        names: Sequence[str] = (),
    ) -> None:
        self.kind = "torus" if wrap else "mesh"
        self.dimensions = list(extents)
        self.link_classes = self._class_of_dimension = list(extents)
        self.extents = list(extents.values())
        self.wrap = wrap
        self.nodes_along = self.dimensions[-1]
        """The dimension along which the nodes of one router count as neighbours."""
        self.bricks: list[int] = []
        """If the scheduler hands out nodes brick by brick, a brick's routers along each side."""
        self.router_count = math.prod(self.extents)
        self._strides = [math.prod(self.extents[d + 1 :]) for d in range(len(extents))]
        self.routers_of = numbered_nodes(self.router_count, nodes_per_router, names)

    @classmethod
    def hypercube(cls, dimensions: int, nodes_per_router: int, names: Sequence[str]) -> "Torus":
        cube = cls({f"d{d}": 2 for d in range(dimensions)}, nodes_per_router, False, names)
        cube.kind, cube.link_classes = "hypercube", ["link"]
        cube._class_of_dimension = ["link"] * dimensions
        return cube

    @classmethod
    def of_places(
        cls, extents: Mapping[str, int], places: Mapping[str, tuple[int, ...]]
    ) -> "Torus":
        """A torus whose nodes are where a table says."""
        torus = cls(extents, 0, wrap=True)
        torus.routers_of = {
            node: (sum(at * stride for at, stride in zip(place, torus._strides, strict=True)),)
            for node, place in places.items()
        }
        return torus

    def describe(self) -> str:
        if self.kind == "hypercube":
            return f"{len(self.extents)}D hypercube"
        return f"{'×'.join(map(str, self.extents))} {self.kind}"

    def details(self) -> dict[str, object]:
        return {"extents": self.extents}

    def coordinates(self, router: int) -> tuple[int, ...]:
        return tuple(router // s % e for s, e in zip(self._strides, self.extents, strict=True))

    def router_hops(self, first: int, second: int) -> int:
        ends = zip(self.coordinates(first), self.coordinates(second), self.extents, strict=True)
        gaps = ((abs(a - b), extent) for a, b, extent in ends)
        return sum(min(gap, extent - gap) if self.wrap else gap for gap, extent in gaps)

    def router_name(self, router: int) -> str:
        return "".join(map("{}{}".format, self.dimensions, self.coordinates(router)))

    def path(self, router: int, node: str, nic: int = 0) -> list[int]:
        return self._path(router, self.router_of(node, nic))

    def sure_path(self, router: int, goal: int) -> list[int]:
        turns = sum(map(int.__ne__, self.coordinates(router), self.coordinates(goal))) > 1
        path = self._path(router, goal)
        return [router] if turns or path != self._path(goal, router)[::-1] else path

    def _path(self, router: int, goal: int) -> list[int]:
        path = [router]
        for stride, extent in zip(self._strides, self.extents, strict=True):
            at = router // stride % extent
            ahead = goal // stride % extent - at
            if self.wrap:
                ahead = ahead % extent - extent * (ahead % extent > extent // 2)
            step = 1 if ahead > 0 else -1
            path += [
                router + ((at + n) % extent - at) * stride for n in range(step, ahead + step, step)
            ]
            router = path[-1]
        return path

    def channels(self) -> Iterator[Channel]:
        for name, extent, stride in zip(
            self._class_of_dimension, self.extents, self._strides, strict=True
        ):
            links = extent if self.wrap and extent > 2 else extent - 1
            forward = [
                Channel(router, router + ((at + 1) % extent - at) * stride, name, at)
                for router in range(self.router_count)
                if (at := router // stride % extent) < links
            ]
            yield from forward
            yield from (Channel(there, here, name, at) for here, there, _, at in forward)

    def routers_at(self, router: int, hops: int, along: str | None) -> Iterator[int]:
        if along is not None and along not in self.dimensions:
            names = ", ".join(self.dimensions)
            raise UnavailableError(f"the {self.describe()} has no dimension {along}, only {names}")
        reach = [
            (extent // 2 if self.wrap else extent - 1) if along in (None, name) else 0
            for name, extent in zip(self.dimensions, self.extents, strict=True)
        ]
        if hops > sum(reach):
            where = f" along {along}" if along else ""
            raise UnavailableError(
                f"no route{where} in the {self.describe()} is longer than {sum(reach)} hops"
            )
        origin = self.coordinates(router)
        for steps in _splits(hops, reach):
            for offsets in itertools.product(*((step, -step) if step else (0,) for step in steps)):
                moved = [at + offset for at, offset in zip(origin, offsets, strict=True)]
                placed = list(zip(moved, self.extents, self._strides, strict=True))
                if self.wrap or all(0 <= at < extent for at, extent, _ in placed):
                    yield sum(at % extent * stride for at, extent, stride in placed)


def _splits(total: int, limits: list[int]) -> Iterator[tuple[int, ...]]:
    """The ways to share hops among dimensions, those that favour the first coming first."""
    if not limits:
        yield ()
        return
    for first in range(min(total, limits[0]), max(0, total - sum(limits[1:])) - 1, -1):
        yield from ((first, *rest) for rest in _splits(total - first, limits[1:]))
