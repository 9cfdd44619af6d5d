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


class TooFewCoresError(UnavailableError):
    """The one shortage that oversubscribing overcomes."""


def describe(placement: Placement) -> str:
    """Words that tell a placement from every other, on any target."""
    if placement.pattern:
        return f"{placement.pattern} of {placement.ranks} ranks, {placement.per_node} a node"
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
    return found | {"pair_count": placement.count}


def offered(placement: Placement, allocation: Allocation) -> list[Placement]:
    """Itself; or for `available`, each kind of place that the allocation has."""
    if placement.place != AVAILABLE:
        return [placement]
    kinds = [placement.model_copy(update={"place": p}) for p in (WITHIN_NODE, BETWEEN_NODES)]
    return [kind for kind in kinds if not why_not(kind, allocation)] or kinds[:1]


def why_not(placement: Placement, allocation: Allocation) -> str | None:
    try:
        resolve(placement, allocation)
    except UnavailableError as reason:
        return str(reason)
    return None


def resolve(placement: Placement, allocation: Allocation) -> list[tuple[Slot, Slot]]:
    """The two ends of each pair. Raises UnavailableError with the reason if it cannot be had."""
    count = placement.count
    if placement.hops is not None:
        nodes = list(allocation.nodes_apart(placement.hops, placement.along))
        ends = [((0, core), (1, core)) for core in range(count)]
    else:
        if placement.place == WITHIN_NODE:
            ends = [((0, 2 * pair), (0, 2 * pair + 1)) for pair in range(count)]
        elif placement.place == BETWEEN_NODES:
            ends = [((0, core), (1, core)) for core in range(count)]
        else:
            per_node = placement.per_node
            ends = [(divmod(a, per_node), divmod(b, per_node)) for a, b in _rank_pairs(placement)]
        needed = 1 + max(node for pair in ends for node, _ in pair)
        if needed > len(allocation.nodes):
            raise UnavailableError(f"needs {needed} nodes; the target has {len(allocation.nodes)}")
        nodes = list(allocation.nodes[:needed])

    cores = 1 + max(core for pair in ends for _, core in pair)
    if cores > allocation.ranks_per_node:
        raise TooFewCoresError(
            f"needs {cores} ranks on a node; the target has room for {allocation.ranks_per_node}"
        )
    return [(Slot(nodes[a[0]], a[1]), Slot(nodes[b[0]], b[1])) for a, b in ends]


def _rank_pairs(placement: Placement) -> list[tuple[int, int]]:
    if placement.given:
        return list(placement.given)
    assert placement.pattern and placement.ranks
    partners = (_PARTNER[placement.pattern](r, placement.ranks) for r in range(placement.ranks))
    return [(rank, partner) for rank, partner in enumerate(partners) if rank < partner]


def layout(resolved: Iterable[list[tuple[Slot, Slot]]]) -> list[Slot]:
    """The ranks of a launch that can hold all these placements, node by node."""
    cores: dict[str, int] = {}
    for slot in (slot for pairs in resolved for pair in pairs for slot in pair):
        cores[slot.node] = max(cores.get(slot.node, 0), slot.core + 1)
    return [Slot(node, core) for node in sorted(cores) for core in range(cores[node])]
