"""From the rates of pairs to the parts that explain the slow ones. docs/acceptance.md has more."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hopmark.scan.routes import BEYOND, LINK, NIC, SWITCH, Pair, Part, Routes

_LEAST_LOSS = 0.15
_DEVIATIONS = 5
_LEAST_OF_A_KIND = 3
_QUARTILE_IN_DEVIATIONS = 0.6745
_RETESTS_A_PART = 3
_MOST_RETESTS = 200
_SMALLEST_FIRST = (NIC, LINK, BEYOND, SWITCH)


class Reading(NamedTuple):
    bytes_per_s: float
    """In each direction."""
    alone: bool
    crowded: bool
    """Another pair of its round may have slowed it."""


class Suspect(NamedTuple):
    parts: list[Part]
    """The data cannot tell these apart. None, if no one part is to blame."""
    pairs: list[Pair]
    """The slow ones that it explains, those measured alone first."""
    share: float
    """Of the rate of like routes."""
    confirmed: bool
    """One of those was measured alone."""


def readings(routes: Routes, rates: Mapping[Pair, float]) -> dict[Pair, Reading]:
    """Of one round."""
    claimed = Counter(claim for pair in rates for claim in routes.of(pair).claims)
    return {
        pair: Reading(rate, len(rates) == 1, any(claimed[c] > 1 for c in routes.of(pair).claims))
        for pair, rate in rates.items()
    }


class Diagnosis:
    def __init__(self, routes: Routes, found: Mapping[Pair, Reading]) -> None:
        self._routes, self._found = routes, found
        self.best: dict[Part, float] = defaultdict(float)
        """The highest rate that each part is seen to carry."""
        rates: dict[tuple[object, ...], list[float]] = defaultdict(list)
        for pair, reading in found.items():
            route = routes.of(pair)
            rates[route.kind] += [reading.bytes_per_s] * (not reading.crowded)
            for part in route.parts:
                self.best[part] = max(self.best[part], reading.bytes_per_s)
        self.typical = {kind: statistics.median(some) for kind, some in rates.items() if some}
        self._norms = {k: _norm(some) for k, some in rates.items() if len(some) >= _LEAST_OF_A_KIND}
        self.judged = [
            p for p, r in found.items() if not r.crowded and routes.of(p).kind in self._norms
        ]
        self.suspects = self._explain(
            [p for p in self.judged if found[p].bytes_per_s < self._least(p)]
        )

    def _least(self, pair: Pair) -> float:
        return self._norms[self._routes.of(pair).kind][1]

    def _explain(self, slow: list[Pair]) -> list[Suspect]:
        """Few parts for all slow pairs. A part that carried another pair quickly is innocent."""
        blamed: dict[Part, set[Pair]] = defaultdict(set)
        for pair in slow:
            for part in self._routes.of(pair).parts:
                if self.best[part] < self._least(pair):
                    blamed[part].add(pair)
        suspects, left = self._most_blamed(blamed, set(slow))

        # Where routes are unknown, one slow link among many leaves most pairs quick.
        blamed.clear()
        for pair in left:
            for part in self._routes.of(pair).parts:
                if part.kind == BEYOND:
                    blamed[part].add(pair)
        more, left = self._most_blamed(blamed, left)
        return [*suspects, *more, *(self._suspect([], [pair]) for pair in sorted(left))]

    def _most_blamed(
        self, blamed: dict[Part, set[Pair]], left: set[Pair]
    ) -> tuple[list[Suspect], set[Pair]]:
        suspects = []
        while blamed := {
            part: pairs & left for part, pairs in sorted(blamed.items()) if pairs & left
        }:
            most = max(blamed.values(), key=len)
            alike = [part for part, pairs in blamed.items() if pairs == most]
            suspects.append(
                self._suspect(sorted(alike, key=lambda p: _SMALLEST_FIRST.index(p.kind)), most)
            )
            left = {pair for pair in left if self._routes.of(pair).parts.isdisjoint(alike)}
        return suspects, left

    def _suspect(self, parts: list[Part], pairs: Iterable[Pair]) -> Suspect:
        ordered = sorted(pairs, key=lambda pair: (not self._found[pair].alone, pair))
        shares = (
            self._found[p].bytes_per_s / self._norms[self._routes.of(p).kind][0] for p in ordered
        )
        return Suspect(parts, ordered, statistics.median(shares), self._found[ordered[0]].alone)

    def retests(self, crossing: Mapping[Part, Sequence[Pair]]) -> list[Pair]:
        """Pairs to measure alone: to confirm each suspect, and to tell its parts apart."""
        wanted: list[Pair] = []
        for suspect in sorted(self.suspects, key=lambda suspect: suspect.share):
            wanted += suspect.pairs[:_RETESTS_A_PART]
            for part in suspect.parts:

                def shared(pair: Pair, parts: list[Part] = suspect.parts) -> int:
                    return len(self._routes.of(pair).parts.intersection(parts))

                wanted += sorted(crossing.get(part, ()), key=shared)[:_RETESTS_A_PART]
        alone = {pair for pair, reading in self._found.items() if reading.alone}
        return [pair for pair in dict.fromkeys(wanted) if pair not in alone][:_MOST_RETESTS]


def _norm(rates: list[float]) -> tuple[float, float]:
    """The rate of a healthy pair, and the least that passes for one.

    Both come from the quicker half, which holds even if one node is in half of all pairs.
    """
    _, median, upper = statistics.quantiles(rates, n=4, method="inclusive")
    top = statistics.quantiles(rates, n=8, method="inclusive")[-1]
    if top - upper < (upper - median) / _DEVIATIONS:  # two clusters, and the median in the slow one
        median = upper - (top - upper)
    deviation = (upper - median) / _QUARTILE_IN_DEVIATIONS
    return median, median - max(_LEAST_LOSS * median, _DEVIATIONS * deviation)
