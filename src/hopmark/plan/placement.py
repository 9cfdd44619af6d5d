"""From a class of placement to ranks on the nodes of an allocation.

Each kind of placement is a module with `describe`, `columns` and `resolve`.
"""

from functools import lru_cache
from typing import Protocol

from hopmark.plan import groups, pairs
from hopmark.plan.slots import Group
from hopmark.spec.pairs import AVAILABLE, BETWEEN_NODES, EACH_NIC, WITHIN_NODE
from hopmark.store.plans import Placement
from hopmark.store.stored import Axes
from hopmark.topology.allocation import Allocation
from hopmark.topology.graph import UnavailableError


class _Kind(Protocol):
    def describe(self, placement: Placement) -> str: ...
    def columns(self, placement: Placement) -> Axes: ...
    def resolve(
        self, placement: Placement, allocation: Allocation, arranged: bool
    ) -> list[Group]: ...


def _kind(placement: Placement) -> _Kind:
    return groups if placement.grouped else pairs


def columns(placement: Placement) -> Axes:
    """The column `placement` has words that tell it from every other, on any target."""
    words, found = _kind(placement).describe(placement), _kind(placement).columns(placement)
    if placement.nic is None:
        return {"placement": words} | found
    return found | {"placement": f"{words}, NIC {placement.nic}", "nic": placement.nic}


def offered(placement: Placement, allocation: Allocation) -> list[Placement]:
    """Itself; or each NIC, or each kind of place, that the allocation has."""
    if placement.grouped:
        return [groups.completed(placement)]
    if placement.nic == EACH_NIC:
        nics = range(allocation.nics) if allocation.nics > 1 else [None]
        each = (placement.model_copy(update={"nic": nic}) for nic in nics)
        return [found for one in each for found in offered(one, allocation)]
    if placement.place != AVAILABLE:
        return [placement]
    distances = allocation.topology.distance_classes() if allocation.topology else []
    changes: list[dict[str, object]] = [{"place": WITHIN_NODE}]
    changes += [{"place": None, "hops": hops} for hops in distances] or [{"place": BETWEEN_NODES}]
    kinds = [placement.model_copy(update=change) for change in changes]
    return [kind for kind in kinds if not why_not(kind, allocation)] or kinds[:1]


def why_not(placement: Placement, allocation: Allocation) -> str | None:
    try:
        resolve(placement, allocation, arranged=False)
    except UnavailableError as reason:
        return str(reason)
    return None


@lru_cache(maxsize=1024)
def resolve(placement: Placement, allocation: Allocation, arranged: bool = True) -> list[Group]:
    """Raises UnavailableError, with the reason, if the allocation cannot supply it.

    Unless `arranged`, the groups have the right slots, but perhaps not in their final order.
    """
    if (placement.nic or 0) >= allocation.nics:
        raise UnavailableError(f"the target's NICs are numbered up to {allocation.nics - 1}")
    return _kind(placement).resolve(placement, allocation, arranged)
