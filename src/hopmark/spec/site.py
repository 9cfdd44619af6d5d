"""A site: a real machine, and how to start ranks on it."""

from typing import Annotated

from pydantic import BeforeValidator, StringConstraints

from hopmark.spec.base import Spec


def _word(value: object) -> object:
    """YAML reads `4` as a number, but a command takes text."""
    return str(value) if type(value) is int else value


Word = Annotated[str, BeforeValidator(_word)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Site(Spec):
    title: str = ""
    launcher: str = "mpirun"
    launcher_options: list[Word] = []
    environment: dict[Variable, Word] = {}

    def physics(self) -> dict[str, object]:
        """All that can change a measurement, and nothing else."""
        return self.model_dump(exclude={"title"}, exclude_defaults=True)
