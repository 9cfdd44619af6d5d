"""From a class of placement to ranks on the nodes of an allocation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from hopmark.core.units import counted
from hopmark.spec.pairs import AVAILABLE, BETWEEN_NODES, WITHIN_NODE
from hopmark.store.plans import Placement
from hopmark.store.stored import Axes
from hopmark.topology.graph import Allocation, UnavailableError

_PARTNER: dict[str, Callable[[int, int], int]] = {
    "xor": lambda rank, ranks: rank ^ (ranks - 1),
    "halves": lambda rank, ranks: (rank + ranks // 2) % ranks,
    "neighbours": lambda rank, ranks: rank ^ 1,
}


class Slot(NamedTuple):
    """Room for one rank."""

    node: str
    core: int


Group = tuple[Slot, ...]
"""The ranks that talk to each other: mostly a pair."""


class TooFewCoresError(UnavailableError):
    """The one shortage that oversubscribing overcomes."""


def describe(placement: Placement) -> str:
    """Words that tell a placement from every other, on any target."""
    if placement.pattern:
        return f"{placement.pattern} of {placement.ranks} ranks, {placement.per_node} a node"
    if placement.ranks:
        return f"{counted(placement.ranks, 'rank')}, {placement.per_node} a node"
    if placement.given:
        pairs = " ".join(f"{a}-{b}" for a, b in placement.given)
        return f"ranks {pairs}, {placement.per_node} a node"
    words = placement.place or counted(placement.hops or 0, "hop")
    along = f" along {placement.along}" if placement.along else ""
    return words + along + (f", {placement.count} pairs" if placement.count > 1 else "")


def columns(placement: Placement) -> Axes:
    found: Axes = {"placement": describe(placement)}
    found |= placement.model_dump(include={"hops", "along", "pattern", "ranks"}, exclude_none=True)
    if placement.pattern or placement.given:
        return found | {"per_node": placement.per_node, "pair_count": len(_rank_pairs(placement))}
    if placement.ranks:
        return found | {"per_node": placement.per_node}
    return found | {"pair_count": placement.count}


def offered(placement: Placement, allocation: Allocation) -> list[Placement]:
    """Itself; or for `available`, each kind of place that the allocation has."""
    if placement.place != AVAILABLE:
        return [placement]
    distances = allocation.topology.distance_classes() if allocation.topology else []
    changes: list[dict[str, object]] = [{"place": WITHIN_NODE}]
    changes += [{"place": None, "hops": hops} for hops in distances] or [{"place": BETWEEN_NODES}]
    kinds = [placement.model_copy(update=change) for change in changes]
    return [kind for kind in kinds if not why_not(kind, allocation)] or kinds[:1]


def why_not(placement: Placement, allocation: Allocation) -> str | None:
    try:
        resolve(placement, allocation)
    except UnavailableError as reason:
        return str(reason)
    return None


def resolve(placement: Placement, allocation: Allocation) -> list[Group]:
    """Raises UnavailableError, with the reason, if the allocation cannot supply it."""
    groups = _abstract(placement)
    if placement.hops is not None:
        nodes = list(allocation.nodes_apart(placement.hops, placement.along))
    else:
        needed = 1 + max(node for group in groups for node, _ in group)
        if needed > allocation.most_nodes:
            raise UnavailableError(f"needs {needed} nodes; the target has {allocation.most_nodes}")
        nodes = list(allocation.nodes[:needed])

    cores = 1 + max(core for group in groups for _, core in group)
    if cores > allocation.ranks_per_node:
        raise TooFewCoresError(
            f"needs {cores} ranks on a node; the target has room for {allocation.ranks_per_node}"
        )
    return [tuple(Slot(nodes[node], core) for node, core in group) for group in groups]


def _abstract(placement: Placement) -> list[list[tuple[int, int]]]:
    """Each group's ranks, as the index of a node and of a core on it."""
    if placement.pattern or placement.given:
        return [[divmod(r, placement.per_node) for r in pair] for pair in _rank_pairs(placement)]
    if placement.ranks:
        return [[divmod(rank, placement.per_node) for rank in range(placement.ranks)]]
    if placement.place == WITHIN_NODE:
        return [[(0, 2 * pair), (0, 2 * pair + 1)] for pair in range(placement.count)]
    return [[(0, core), (1, core)] for core in range(placement.count)]


def _rank_pairs(placement: Placement) -> list[tuple[int, int]]:
    if placement.given:
        return list(placement.given)
    assert placement.pattern and placement.ranks
    partners = (_PARTNER[placement.pattern](r, placement.ranks) for r in range(placement.ranks))
    return [(rank, partner) for rank, partner in enumerate(partners) if rank < partner]


def layout(resolved: Iterable[list[Group]]) -> list[Slot]:
    """The ranks of a launch that can hold all these placements, node by node."""
    cores: dict[str, int] = {}
    for slot in (slot for groups in resolved for group in groups for slot in group):
        cores[slot.node] = max(cores.get(slot.node, 0), slot.core + 1)
    return [Slot(node, core) for node in sorted(cores) for core in range(cores[node])]
