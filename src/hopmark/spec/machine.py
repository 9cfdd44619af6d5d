"""A simulated machine. Every parameter says where it came from."""

from collections.abc import Iterator
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from hopmark.core.errors import BadValueError, Location, unknown
from hopmark.spec.base import Count, Name, Rate, Share, Size, Spec, Time, quantity
from hopmark.spec.topology import AnyTopology

T = TypeVar("T")

ASSUMED = "assumed"
FITTED = "fitted to "


class Sourced(Spec, Generic[T]):
    """`{value: 8 GB/s, source: ...}`, or a bare value, which counts as assumed."""

    value: T
    source: str = ASSUMED
    """`assumed`, `fitted to` some claims or data, or a key of the machine's `references`."""

    note: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, data: Any) -> Any:
        wrapped = isinstance(data, dict) and {"value", "source", "note"} & set(data)
        return data if wrapped else {"value": data}


class Node(Spec):
    cores: Sourced[Count]
    injection_rate: Sourced[Rate]
    """Into the network, and again out of it."""

    memory_rate: Sourced[Rate]
    """Shared by all messages within the node."""

    memory_latency: Sourced[Time]


class Mpi(Spec):
    latency: Sourced[Time]
    """Of an empty message between two nodes of one router, both overheads included."""

    overhead: Sourced[Time]
    """The processor's time to send a message, and again to receive it."""

    eager_limit: Sourced[Size]
    """From this size on, a message waits for a round trip before it moves."""

    added_latency: Sourced[Time] | None = None
    """Further software time for every message, half at each end."""


_Spread = Annotated[float, BeforeValidator(quantity("share", "0%", "50%"))]


class Interruptions(Spec):
    every: Time
    lasts: Time

    @model_validator(mode="after")
    def _leaves_time(self) -> Self:
        if self.lasts >= self.every:
            raise BadValueError("this must be shorter than 'every'.", "lasts")
        return self


class Noise(Spec):
    """Each draw follows from the seed and the label, so a label's results still repeat."""

    seed: Sourced[int] = Field(default={"value": 1}, validate_default=True)
    launch: Sourced[_Spread] | None = None
    """The standard deviation of a factor on all times of a launch."""

    allocation: Sourced[_Spread] | None = None
    """The same, for all launches of a label."""

    os: Sourced[Interruptions] | None = None


class SlowLinks(Spec):
    every: Count
    share: Share


class LinkClass(Spec):
    rate: Sourced[Rate]
    """Each way."""

    efficiency_by_hops: Sourced[dict[Count, Share]] | None = None
    """From each route length on, the share of its rate that a transfer attains."""

    slow: Sourced[SlowLinks] | None = None


class Network(Spec):
    hop_latency: Sourced[Time]
    payload_share: Sourced[Share] = Field(default={"value": 1}, validate_default=True)
    transit_limit: Sourced[Annotated[float, BeforeValidator(quantity("share", "1%", "1000%"))]] | (
        None
    ) = None
    """What a router passes on over one class of link, both ways together, in link rates."""

    links: dict[Name, LinkClass] = {}


class Machine(Spec):
    title: str
    references: dict[Name, str] = {}
    topology: AnyTopology
    node: Node
    mpi: Mpi
    network: Network
    noise: Noise | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        classes = list(self.topology.built.link_classes)
        for name in self.network.links:
            if name not in classes:
                raise BadValueError(unknown("link class", name, classes), "network", "links", name)
        for name in classes:
            if name not in self.network.links:
                raise BadValueError(
                    f"the {name!r} links are missing. Add them.", "network", "links"
                )
        latencies = (("mpi", "latency"), ("node", "memory_latency"))
        for part, key in latencies:
            if getattr(getattr(self, part), key).value <= 2 * self.mpi.overhead.value:
                text = "a latency includes two of mpi.overhead, so it must be larger than them."
                raise BadValueError(text, part, key)
        sources = [(location, given.source) for location, given in self.parameters()]
        for location, source in [(("topology",), self.topology.source), *sources]:
            if source not in (ASSUMED, *self.references) and not source.startswith(FITTED):
                known = (ASSUMED, f"{FITTED}...", *self.references)
                raise BadValueError(unknown("source", source, known), *location, "source")
        return self

    def parameters(self) -> Iterator[tuple[Location, Sourced[Any]]]:
        return _walk(self, ())

    def physics(self) -> dict[str, object]:
        """All that can change a simulated result, and nothing else."""
        shape = self.topology.model_dump(exclude={"source", "file"}, exclude_defaults=True)
        given = {
            ".".join(map(str, location)): parameter.model_dump(mode="json")["value"]
            for location, parameter in self.parameters()
        }
        return {"topology": shape, "routing order": list(self.topology.built.link_classes), **given}


def _walk(item: object, location: Location) -> Iterator[tuple[Location, Sourced[Any]]]:
    if isinstance(item, Sourced):
        yield location, item
    elif isinstance(item, BaseModel | dict):
        for key, child in dict(item).items():
            yield from _walk(child, (*location, key))
