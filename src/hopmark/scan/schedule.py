"""Which pairs a scan measures, and which of them at once."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hopmark.scan.routes import Pair, Part, Routes, pair_of
from hopmark.topology.graph import UnavailableError

_TIMES_COVERED = 2
_TRIES_A_NODE = 24
"""At each distance."""
_SPARES_A_PART = 12
_TORUS_HOPS = range(4)

Round = list[Pair]


class Schedule:
    """`rounds` start with a sample whose routes cover every part twice, and share no link within
    a round. If the nodes are few enough, rounds of all pairs follow."""

    def __init__(self, nodes: Sequence[str], routes: Routes, most_for_all_pairs: int) -> None:
        self._routes, self._random = routes, random.Random(0)
        self.crossing: dict[Part, list[Pair]] = defaultdict(list)
        """Some pairs that cross each part, short routes first, whether in the rounds or not."""
        self.rounds = self._apart(self._cover(nodes))
        if len(nodes) <= most_for_all_pairs:
            done = {pair for pairs in self.rounds for pair in pairs}
            rest = ([pair for pair in pairs if pair not in done] for pairs in all_pairs(nodes))
            self.rounds += filter(None, rest)

    def _cover(self, nodes: Sequence[str]) -> list[Pair]:
        covered: Counter[Part] = Counter()
        companions: dict[Part, frozenset[Part]] = {}
        chosen = []
        for pair in dict.fromkeys(self._candidates(nodes)):
            route = self._routes.find(pair)
            for part in route.parts:
                spares = self.crossing[part]
                # Without a pair that avoids a companion, the two could never be told apart.
                avoids_one = not companions.setdefault(part, route.parts) <= route.parts
                if avoids_one or (
                    len(spares) < _SPARES_A_PART
                    and sum(self._routes.of(p).kind == route.kind for p in spares[-4:]) < 4
                ):
                    spares.append(pair)
                    companions[part] &= route.parts
            if any(covered[part] < _TIMES_COVERED for part in route.parts):
                covered.update(route.parts)
                chosen.append(pair)
        return chosen

    def _candidates(self, nodes: Sequence[str]) -> Iterator[Pair]:
        """Near pairs first, since a short route tells most about each of its parts."""
        topology = self._routes.topology
        on: dict[int | None, list[str]] = defaultdict(list)
        for node in nodes:
            on[self._routes.router(node)].append(node)
        yield from (pair for here in on.values() for pair in _ring(here))
        for hops in filter(None, topology.distance_classes() or _TORUS_HOPS) if topology else ():
            for router, here in on.items():
                try:
                    assert topology
                    others = [] if router is None else topology.routers_at(router, hops, None)
                    there = [node for other in others for node in on.get(other, ())]
                except UnavailableError:
                    continue
                partners = itertools.cycle(self._random.sample(there, len(there)))
                for node in here * min(_TRIES_A_NODE, len(there)):
                    yield pair_of(node, next(partners))
        yield from _ring(nodes)

    def _apart(self, pairs: Iterable[Pair]) -> list[Round]:
        rounds: list[tuple[Round, set[object]]] = []
        for pair in pairs:
            claims = self._routes.of(pair).claims
            free = next((both for both in rounds if both[1].isdisjoint(claims)), None)
            if free is None:
                rounds.append(free := ([], set()))
            free[0].append(pair)
            free[1].update(claims)
        return [pairs for pairs, _ in rounds]


def _ring(nodes: Sequence[str]) -> Iterator[Pair]:
    return (pair_of(a, b) for a, b in itertools.pairwise([*nodes, nodes[0]]) if a != b)


def all_pairs(nodes: Sequence[str]) -> list[Round]:
    """A round-robin tournament: one node stays seated, and the others move round it."""
    seats: list[str | None] = [*nodes, *[None] * (len(nodes) % 2)]
    rounds = []
    for _ in seats[1:]:
        facing = zip(seats[: len(seats) // 2], reversed(seats), strict=False)
        rounds.append([pair_of(a, b) for a, b in facing if a and b])
        seats.insert(1, seats.pop())
    return rounds
