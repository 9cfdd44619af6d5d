"""Finding components that are slow at some times and not at others.

A component is suspect if more slow measurements cross it than chance allows. It is intermittent if
it is slow in several separate periods, since another job's traffic can cause a single period.
A NIC, which no other job uses, is also at fault if its last slow period does not end.
"""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hopmark.health.scan.blame import Suspect, to_name
from hopmark.health.scan.diagnose import Diagnosis
from hopmark.health.scan.readings import Measurement
from hopmark.health.scan.routes import LINK, LINKS_OF, NIC, SWITCH, Pair, RouteComponent, Routes
from hopmark.statistics.fisher import log_p_value

_LEAST_SLOW = 3
_LEAST_PERIODS = 3
_GOOD_BETWEEN_PERIODS = 2
_SLOW_AT_THE_END = 6
_CHANCE_TO_WATCH = 0.002
_CHANCE_TO_NAME = 0.001
"""The significance level for reporting a component, divided among all components."""
_MOST_PARTS = 20


class Unsteady(NamedTuple):
    suspect: Suspect
    slow: int
    """The number of slow measurements that crossed the component."""
    measured: int
    periods: int
    certain: bool
    """Whether the excess of slow measurements is statistically significant."""
    stayed_slow: bool

    @property
    def is_intermittent(self) -> bool:
        return self.certain and self.periods >= _LEAST_PERIODS

    @property
    def is_fault(self) -> bool:
        is_nic = all(part.kind == NIC for part in self.suspect.parts)
        return self.is_intermittent or (self.certain and self.stayed_slow and is_nic)


def unsteady_parts(
    routes: Routes, history: Sequence[Measurement], diagnosis: Diagnosis
) -> list[Unsteady]:
    """Return the components with an excess of slow measurements, unless they are always slow."""
    named = {part for suspect in diagnosis.suspects for part in suspect.located}
    judged = [
        (m.pair, m.bytes_per_s / norm.usual, m.bytes_per_s < norm.least)
        for m in _without_futile_retests(history, diagnosis)
        if (norm := diagnosis.norm(m.pair)) and named.isdisjoint(routes.of(m.pair).parts)
    ]
    found: list[Unsteady] = []
    while len(found) < _MOST_PARTS:
        bad = [pair for pair, _, is_slow in judged if is_slow]
        slow = Counter(part for pair in bad for part in routes.of(pair).parts)
        if max(slow.values(), default=0) < _LEAST_SLOW:
            break
        measured = Counter(part for pair, *_ in judged for part in routes.of(pair).parts)
        chances = {
            part: log_p_value(count, measured[part], len(bad) - count, len(judged) - measured[part])
            for part, count in slow.items()
            if count >= _LEAST_SLOW
        }
        best = min(chances, key=lambda part: (chances[part], part))
        if chances[best] > math.log(_CHANCE_TO_WATCH):
            break
        if best.kind in (SWITCH, LINKS_OF):
            # One of its links or NICs explains as much, but for a stray measurement or two.
            smaller = [
                part
                for part in chances
                if part.kind in (NIC, LINK) and _lacks(routes, bad, best, part) < _LEAST_SLOW
            ]
            best = min(smaller, key=lambda part: (chances[part], part), default=best)
        if best.kind == NIC:
            best = _nic_or_uplinks(routes, judged, best)
        if slow[best.whole()] - slow[best] >= max(_LEAST_SLOW, slow[best] / 4):
            best = best.whole()  # The other direction is slow at times too.
        own = [row for row in judged if best in routes.of(row[0]).parts]
        shared = frozenset.intersection(*(routes.of(pair).parts for pair, *_ in own))
        equivalent = [part for part in shared if measured[part] == len(own)]
        pairs = list(dict.fromkeys(pair for pair, _, is_slow in own if is_slow))
        share = statistics.median(share for _, share, is_slow in own if is_slow)
        usual = statistics.median(norm.usual for pair in pairs if (norm := diagnosis.norm(pair)))
        found.append(
            Unsteady(
                Suspect(to_name(equivalent), pairs, share, usual_bytes_per_s=usual),
                slow[best],
                len(own),
                _slow_periods([is_slow for *_, is_slow in own]),
                chances[best] < math.log(_CHANCE_TO_NAME / len(measured)),
                sum(is_slow for *_, is_slow in own[-_SLOW_AT_THE_END:]) == _SLOW_AT_THE_END,
            )
        )
        judged = [row for row in judged if best.whole() not in routes.of(row[0]).parts]
    return found


def _without_futile_retests(
    history: Sequence[Measurement], diagnosis: Diagnosis
) -> Iterator[Measurement]:
    """Yield the measurements, but only the first of a lone pair that was slow every time.

    Such a pair is retested many times, which would incriminate every component that it crosses.
    """
    lone = {s.pairs[0] for s in diagnosis.suspects if s.share and len(s.pairs) == 1}
    seen = set()
    for measurement in history:
        if measurement.pair not in seen:
            yield measurement
        if measurement.pair in lone:
            seen.add(measurement.pair)


def _nic_or_uplinks(
    routes: Routes, judged: list[tuple[Pair, float, bool]], nic: RouteComponent
) -> RouteComponent:
    """Return a NIC's leaf's links instead of the NIC, if they explain its slow measurements too.

    ECMP sends some pairs over a slow uplink, and by chance these may be mostly one node's pairs.
    """
    links = RouteComponent(LINKS_OF, (routes.switch_of(nic.name) or nic).name)
    counts = Counter(
        (nic in routes.of(pair).parts, links in routes.of(pair).parts, is_slow)
        for pair, _, is_slow in judged
    )
    if counts[True, False, True]:  # It was slow without those links.
        return nic
    own, others = ((counts[n, True, True], counts[n, True, False]) for n in (True, False))
    is_worse = log_p_value(own[0], sum(own), others[0], sum(others)) < math.log(_CHANCE_TO_NAME)
    return nic if is_worse else links


def _lacks(routes: Routes, bad: list[Pair], larger: RouteComponent, smaller: RouteComponent) -> int:
    """Count the slow measurements that cross the component `larger` but not `smaller`."""
    crossed = (routes.of(pair).parts for pair in bad)
    return sum(larger in parts and smaller not in parts for parts in crossed)


def _slow_periods(slow: Sequence[bool]) -> int:
    """Count the periods in which a component was slow. One good measurement ends no period."""
    at = [index for index, is_slow in enumerate(slow) if is_slow]
    return 1 + sum(b - a > _GOOD_BETWEEN_PERIODS for a, b in itertools.pairwise(at))
