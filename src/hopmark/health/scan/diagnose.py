"""Locating the cause of low bandwidth, loss and high latency. See docs/scan-method.md."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property

from hopmark.health.scan.blame import Suspect, most_blamed
from hopmark.health.scan.readings import (
    LEAST_OF_A_KIND,
    Norm,
    Reading,
    latency_norm,
    lossy_pairs,
    norms,
    rates_by_kind,
)
from hopmark.health.scan.routes import LINKS_OF, NIC, Pair, RouteComponent, Routes

_RETESTS_A_PART = 3
_MOST_RETESTS = 200


class Diagnosis:
    def __init__(
        self,
        routes: Routes,
        found: Mapping[Pair, Reading],
        least_route_percent: int,
        by_majority: bool = False,
    ) -> None:
        """Judge the readings. One good pair across a component shows that the component is healthy.

        With `by_majority`, for results that cannot be measured again, a component stays suspect
        while most of its pairs are bad. A reading with a bandwidth of 0 has only a latency.
        """
        self._routes, self._found, self._by_majority = routes, found, by_majority
        self.rates = rates_by_kind(routes, found)
        self._norms = norms(routes, self.rates, least_route_percent)
        self.fastest = max((norm.usual for norm in self._norms.values()), default=0)
        self.judged = [p for p, r in found.items() if not r.crowded and self.norm(p)]
        self.best: dict[RouteComponent, float] = defaultdict(float)
        """The highest bandwidth that was measured across each component."""
        for pair, reading in found.items():
            for part in routes.of(pair).parts:
                self.best[part] = max(self.best[part], reading.bytes_per_s)
        self.suspects = self._merged(self._slow_suspects(), self._lossy_suspects())
        self.suspects = self._merged(self.suspects, self._latency_suspects())

    def norm(self, pair: Pair) -> Norm | None:
        return self._norms.get(self._routes.of(pair).kind)

    def _parts(self, pair: Pair) -> frozenset[RouteComponent]:
        return self._routes.of(pair).parts

    def _slow_suspects(self) -> list[Suspect]:
        def least(pair: Pair) -> float:
            return self._norms[self._routes.of(pair).kind].least

        def usual(pair: Pair) -> float:
            return self._norms[self._routes.of(pair).kind].usual

        def share(pair: Pair) -> float:
            return self._found[pair].bytes_per_s / usual(pair)

        slow = {pair for pair in self.judged if self._found[pair].bytes_per_s < least(pair)}
        mostly_slow = self._mostly_bad(slow, self.judged, self._parts)
        suspects = self._explain(
            slow, lambda p, pair: self.best[p] >= least(pair) and p not in mostly_slow
        )
        return [
            suspect._replace(
                share=statistics.median(map(share, suspect.pairs)),
                usual_bytes_per_s=statistics.median(map(usual, suspect.pairs)),
            )
            for suspect in suspects
        ]

    def _lossy_suspects(self) -> list[Suspect]:
        counted = {
            p: r.retransmitted for p, r in self._found.items() if r.retransmitted is not None
        }
        clean = counted.keys() - lossy_pairs(self._found)
        cleared = {part for pair in clean for part in self._parts(pair)}
        lossy = {pair for pair in counted.keys() - clean if not self._found[pair].crowded}
        return [
            suspect._replace(
                retransmitted=statistics.median(counted[p] for p in suspect.pairs),
                over_rdma=self._found[suspect.pairs[0]].over_rdma,
            )
            for suspect in self._explain(lossy, lambda part, _: part in cleared)
        ]

    def _latency_suspects(self) -> list[Suspect]:
        """Find the components that add latency. One pair is not enough: a core may be busy."""
        timed = {p: r.latency_s for p, r in self._found.items() if r.latency_s}
        by_kind = defaultdict(list)
        for pair, latency_s in timed.items():
            by_kind[self._routes.of(pair).kind].append(latency_s)
        usual = {
            k: latency_norm(some) for k, some in by_kind.items() if len(some) >= LEAST_OF_A_KIND
        }
        norm = {p: usual[kind] for p in timed if (kind := self._routes.of(p).kind) in usual}
        delayed = {pair for pair in norm if timed[pair] > norm[pair].most}
        if not delayed:
            return []

        @cache
        def round_trip(pair: Pair) -> frozenset[RouteComponent]:
            both = self._parts(pair) | self._routes.find((pair[1], pair[0])).parts
            return frozenset(part for part in both if not part.direction)

        cleared = {part for pair in norm.keys() - delayed for part in round_trip(pair)}
        cleared -= self._mostly_bad(delayed, norm, round_trip)
        blamed, _ = most_blamed(delayed, round_trip, lambda part, _: part not in cleared)
        return [
            Suspect(
                parts,
                self._confirmed_first(pairs),
                latency_ratio=statistics.median(timed[p] / norm[p].usual for p in pairs),
                usual_latency_s=statistics.median(norm[p].usual for p in pairs),
            )
            for parts, pairs in blamed
            if len(set(map(frozenset, pairs))) > 1
        ]

    def _mostly_bad(
        self,
        bad: set[Pair],
        every: Iterable[Pair],
        parts_of: Callable[[Pair], frozenset[RouteComponent]],
    ) -> set[RouteComponent]:
        if not (self._by_majority and bad):
            return set()
        on_bad, on_any = (
            Counter(p for pair in some for p in parts_of(pair)) for some in (bad, every)
        )
        # A switch is on all its nodes' pairs, and a whole NIC on both directions, so a component
        # that is somewhat bad may just contain a component that is worse.
        shares = {p: count / on_any[p] for p, count in on_bad.items() if count >= LEAST_OF_A_KIND}
        worst = {
            pair: max((shares.get(p, 0) for p in parts_of(pair) if not p.direction), default=0)
            for pair in bad
        }
        return {
            part
            for pair in bad
            for part in parts_of(pair)
            if 0.5 < shares.get(part, 0) >= worst[pair]
        }

    def _merged(self, first: list[Suspect], more: list[Suspect]) -> list[Suspect]:
        """Merge the suspects of one fault: loss slows a pair, and a slow link drops packets."""
        suspects = list(first)
        for other in more:
            same = next((n for n, s in enumerate(first) if s.located & other.located), None)
            if same is None:
                suspects.append(other)
                continue
            one = suspects[same]
            # A round trip says nothing of a direction.
            wider = one if other.latency_ratio else max(one, other, key=lambda s: len(s.pairs))
            suspects[same] = wider._replace(
                share=one.share,
                retransmitted=one.retransmitted or other.retransmitted,
                over_rdma=one.over_rdma or other.over_rdma,
                latency_ratio=other.latency_ratio,
                usual_bytes_per_s=one.usual_bytes_per_s,
                usual_latency_s=other.usual_latency_s,
            )
        named = {part for suspect in suspects if suspect.located for part in suspect.parts}
        return [
            suspect
            for suspect in suspects
            if suspect.located or any(self._parts(pair).isdisjoint(named) for pair in suspect.pairs)
        ]

    def _explain(
        self,
        bad: set[Pair],
        clears: Callable[[RouteComponent, Pair], bool],
    ) -> list[Suspect]:
        """Find few components that explain all bad pairs, and that carried no good pair."""
        blamed, left = most_blamed(bad, self._parts, lambda part, pair: not clears(part, pair))
        # Where routes are unknown, one bad link among many leaves most pairs good.
        more, left = most_blamed(left, self._parts, lambda part, _: part.kind == LINKS_OF)
        suspects = [Suspect(parts, self._confirmed_first(pairs)) for parts, pairs in blamed + more]
        return [*suspects, *(Suspect([], [pair]) for pair in sorted(left))]

    def _confirmed_first(self, pairs: Iterable[Pair]) -> list[Pair]:
        return sorted(pairs, key=lambda pair: (not self._found[pair].confirmed, pair))

    @cached_property
    def _healthy(self) -> set[str]:
        """The nodes that had a good pair, and whose NIC is no suspect."""
        bad = {pair for suspect in self.suspects for pair in suspect.pairs}
        named = {p.name for suspect in self.suspects for p in suspect.parts if p.kind == NIC}
        return {node for pair in self.judged if pair not in bad for node in pair} - named

    def is_confirmed(self, suspect: Suspect) -> bool:
        """Tell whether a suspect was bad twice with a partner that is known to be healthy."""
        with_partner = (pair for pair in suspect.pairs if not self._healthy.isdisjoint(pair))
        return any(self._found[pair].confirmed for pair in with_partner)

    def retests(self, crossing: Mapping[RouteComponent, Sequence[Pair]]) -> list[Pair]:
        """Return pairs to measure alone, to confirm each suspect and narrow it down."""
        judged, wanted = set(self.judged), []
        for suspect in sorted(self.suspects, key=lambda suspect: suspect.share or 1):
            bad = sorted(suspect.pairs, key=self._healthy.isdisjoint)
            wanted += [p for p in bad[:_RETESTS_A_PART] if not self._found[p].confirmed]
            if not suspect.located and len(bad) == 1:  # A busy host explains one pair as well.
                wanted += bad

            def shared(pair: Pair, parts: list[RouteComponent] = suspect.parts) -> tuple[int, bool]:
                crossed = self._routes.of(pair).parts.intersection(parts)
                return len(crossed), self._healthy.isdisjoint(pair)

            for part in suspect.parts:
                spares = sorted(crossing.get(part, ()), key=shared)[:_RETESTS_A_PART]
                wanted += [p for p in spares if p not in judged and not self._was_alone(p)]
        return list(dict.fromkeys(wanted))[:_MOST_RETESTS]

    def _was_alone(self, pair: Pair) -> bool:
        return pair in self._found and self._found[pair].alone

    def controls(self, suspect: Suspect) -> set[str]:
        """Return a few nodes whose good pairs rule out the rest of a suspect's first route."""
        bad = {pair for other in self.suspects for pair in other.pairs}
        good = [pair for pair in self.judged if pair not in bad]
        nodes = set(suspect.pairs[0])
        to_clear = {part for part in self._routes.of(suspect.pairs[0]).parts if not part.direction}
        while useful := [p for p in good if not to_clear.isdisjoint(self._routes.of(p).parts)]:
            pair = min(
                useful,
                key=lambda p: (len(set(p) - nodes), len(to_clear - self._routes.of(p).parts)),
            )
            nodes.update(pair)
            to_clear -= self._routes.of(pair).parts
        if len(nodes) == 2:  # Two nodes alone have no other pairs to be judged by.
            nodes.update(next((p for p in good if len(nodes.intersection(p)) == 1), ()))
        return nodes
