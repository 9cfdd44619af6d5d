"""The placement of a link scan: a rank on each node. The scan itself pairs them."""

from hopmark.core.units import counted
from hopmark.plan.slots import Group, Slot
from hopmark.spec.groups import ALL
from hopmark.store.plans import Placement
from hopmark.store.stored import Axes
from hopmark.topology.allocation import Allocation


def describe(placement: Placement) -> str:
    return "all nodes" if placement.scan == ALL else counted(placement.scan or 0, "node")


def columns(placement: Placement) -> Axes:
    return {}


def resolve(placement: Placement, allocation: Allocation, arranged: bool) -> list[Group]:
    assert placement.scan
    allocation.require(count := max(placement.scan, 2))
    return [tuple(Slot(node, 0) for node in allocation.nodes[:count])]
