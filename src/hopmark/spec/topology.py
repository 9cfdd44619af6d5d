"""The `topology` block of a target."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hopmark.core.errors import BadValueError
from hopmark.spec.base import Count, Name, Spec
from hopmark.topology.graph import Topology
from hopmark.topology.torus import Torus

MAX_NODES = 1_000_000
MAX_EXTENT = 4096


class TopologySpec(Spec):
    kind: Literal["torus", "mesh"]
    dimensions: dict[Annotated[Name, AfterValidator(str.lower)], Count] = Field(min_length=1)
    """Routers along each dimension, in routing order."""

    nodes_per_router: Count = 1
    source: str = "assumed"

    @model_validator(mode="after")
    def _not_absurd(self) -> Self:
        extents = self.dimensions.values()
        if math.prod(extents) * self.nodes_per_router > MAX_NODES or max(extents) > MAX_EXTENT:
            text = f"the limits are {MAX_NODES:,} nodes, and {MAX_EXTENT:,} routers a dimension."
            raise BadValueError(text, "dimensions")
        return self

    def link_classes(self) -> list[str]:
        return list(self.dimensions)

    def build(self) -> Topology:
        return Torus(self.dimensions, self.nodes_per_router, wrap=self.kind == "torus")
