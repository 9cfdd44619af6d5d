"""A phase as rounds, in each of which every rank sends one message, all in the same direction."""

import itertools
import random
from collections.abc import Iterator

import numpy as np

from hopmark.mapping.traffic import Traffic
from hopmark.spec.groups import GRID_DIMENSIONS
from hopmark.spec.pattern import Pattern, Phase

_MOST_ROUNDS = 64
"""Of a wider all-to-all, a sample will do."""


def rounds(pattern: Pattern, phase: Phase) -> Iterator[Traffic]:
    ranks = np.arange(pattern.ranks)
    for shift in _shifts(pattern, phase):
        partners = np.roll(ranks.reshape(pattern.grid), [-s for s in shift], range(len(shift)))
        yield Traffic(len(ranks), ranks, partners.ravel(), np.ones(len(ranks)))


def _shifts(pattern: Pattern, phase: Phase) -> list[tuple[int, ...]]:
    steps = [
        [1 % extent]
        if name in phase.across
        else sorted(
            {0, 1 % extent, extent - 1} if phase.exchange == "neighbours" else range(extent)
        )
        if name in (phase.along or GRID_DIMENSIONS)
        else [0]
        for name, extent in zip(GRID_DIMENSIONS, pattern.grid, strict=False)
    ]
    shifts = [shift for shift in itertools.product(*steps) if any(shift)]
    if phase.exchange == "neighbours":
        free = [d for d, some in enumerate(steps) if len(some) > 1]
        return [s for s in shifts if sum(s[d] != 0 for d in free) == bool(free)]
    return random.Random(0).sample(shifts, min(len(shifts), _MOST_ROUNDS))
