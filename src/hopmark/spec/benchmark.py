"""A benchmark: how to call a program, and what it yields."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from hopmark.core.errors import BadValueError
from hopmark.spec.axes import inside
from hopmark.spec.base import Name, Spec, one_of, whole
from hopmark.spec.pairs import Pairs
from hopmark.spec.study import Sweep
from hopmark.store.columns import FIXED_COLUMNS, HARNESS_METRICS, PLACEMENT_COLUMNS


class Parameter(Spec):
    """An axis that a benchmark adds: one of `choices`, or else a whole number."""

    default: int | str
    choices: list[Name] = []
    least: int = Field(0, alias="min")
    most: int = Field(2**31 - 1, alias="max")

    @model_validator(mode="after")
    def _default_is_allowed(self) -> Self:
        with inside("default"):
            self.read(self.default)
        return self

    def read(self, value: object) -> int | str:
        if self.choices:
            return one_of("value", *self.choices)(value)
        return whole(self.least, self.most)(value)


class Benchmark(Spec):
    title: str
    method: str = ""
    """A sentence or two for a report's method section."""

    program: Name
    arguments: dict[Name, int | Name] = {}
    parameters: dict[Name, Parameter] = {}
    metrics: list[Annotated[str, AfterValidator(one_of("metric", *HARNESS_METRICS))]] = Field(
        min_length=1
    )
    """The first is the one that a default report plots."""

    @model_validator(mode="after")
    def _free_names(self) -> Self:
        taken = {*FIXED_COLUMNS, *PLACEMENT_COLUMNS, *Sweep.yaml_keys(), *Pairs.yaml_keys()}
        for name in sorted(taken & set(self.parameters)):
            raise BadValueError("Hopmark uses this name. Choose another.", "parameters", name)
        return self
