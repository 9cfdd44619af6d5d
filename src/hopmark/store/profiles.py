"""What a mini-app tells of a step, besides its metrics."""

from hopmark.store.stored import Stored

STATES = ("busy", "overhead", "idle", "I/O")
"""Computing; packing and posting messages; waiting for them, or in a collective; writing."""


class Messages(Stored):
    """What each rank sends in an all-to-all. docs/models.md explains the directions."""

    phase: str
    along: str
    across: str = ""
    size_bytes: int
    count: int


class Profile(Stored):
    grid: str
    """Of the ranks. Its last dimension varies fastest."""

    phases: list[str]
    messages: list[Messages] = []
    timelines: list[list[int]] = []
    """For each rank, if traced: a kind and its nanoseconds, in turn, through the first step.

    A kind is the number of a phase times the count of STATES, plus that of a state.
    """
