"""The search for a good placement. It counts steps, not seconds, so a seed fixes its result."""

from hopmark.mapping.anneal import anneal
from hopmark.mapping.network import Network
from hopmark.mapping.relieve import relieve
from hopmark.mapping.slabs import by_slabs
from hopmark.mapping.traffic import Indices, Traffic

_SWAPS_A_RANK_SQUARED = 32
_MOST_SWAPS = 40_000_000
_GRID_PARTNERS = 6
_ROUNDING = 1 + 1e-6


def optimise(network: Network, traffic: Traffic, given: Indices, seed: int = 1) -> Indices:
    """Never worse than `given`: not in hops, nor in cost, nor in the load of the busiest link."""
    if not len(traffic.amounts) or len(network.distances) == 1:
        return given
    starts = [given, *(by_slabs(network, given, traffic.grid) if traffic.grid else ())]
    start = min(starts, key=lambda placement: round(network.cost(traffic, placement), 5))
    work = min(max(1, len(traffic.amounts) / traffic.ranks / _GRID_PARTNERS), 5)
    swaps = min(_SWAPS_A_RANK_SQUARED * traffic.ranks**2, _MOST_SWAPS)
    annealed = anneal(network, traffic, start, int(swaps / work), seed)

    limits = network.score(traffic, given)
    scored = [(limits, given)]
    for placement in (start, annealed, relieve(network, traffic, annealed, seed)):
        score = network.score(traffic, placement)
        if all(value <= limit * _ROUNDING for value, limit in zip(score, limits, strict=True)):
            scored.append((score, placement))
    # A twentieth less on the busiest link is worth a hundredth more in all.
    return min(scored, key=lambda s: round(s[0].cost * (s[0].busiest or 1) ** 0.2, 5))[1]
