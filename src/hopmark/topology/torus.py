"""Tori and meshes of any dimension."""

import itertools
import math
from collections.abc import Iterator, Mapping

from hopmark.topology.graph import Channel, Topology, UnavailableError


class Torus(Topology):
    """Routing is by dimension, in the order given. The last dimension varies fastest."""

    def __init__(self, extents: Mapping[str, int], nodes_per_router: int, wrap: bool) -> None:
        self.link_classes = list(extents)
        self.extents = list(extents.values())
        self.nodes_per_router = nodes_per_router
        self.wrap = wrap
        self.router_count = math.prod(self.extents)
        self._strides = [math.prod(self.extents[d + 1 :]) for d in range(len(extents))]
        nodes = range(self.router_count * nodes_per_router)
        self.router_of = {f"nid{index:05d}": index // nodes_per_router for index in nodes}

    def describe(self) -> str:
        return f"{'×'.join(map(str, self.extents))} {'torus' if self.wrap else 'mesh'}"

    def coordinates(self, router: int) -> tuple[int, ...]:
        return tuple(router // s % e for s, e in zip(self._strides, self.extents, strict=True))

    def router_hops(self, first: int, second: int) -> int:
        ends = zip(self.coordinates(first), self.coordinates(second), self.extents, strict=True)
        gaps = ((abs(a - b), extent) for a, b, extent in ends)
        return sum(min(gap, extent - gap) if self.wrap else gap for gap, extent in gaps)

    def channels(self) -> Iterator[Channel]:
        for name, extent, stride in zip(
            self.link_classes, self.extents, self._strides, strict=True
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
        if along is not None and along not in self.link_classes:
            names = ", ".join(self.link_classes)
            raise UnavailableError(f"the {self.describe()} has no dimension {along}, only {names}")
        reach = [
            (extent // 2 if self.wrap else extent - 1) if along in (None, name) else 0
            for name, extent in zip(self.link_classes, self.extents, strict=True)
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
