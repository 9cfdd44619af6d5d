"""A target is a site or a simulated machine."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import RootModel

from hopmark.core.errors import InputError
from hopmark.core.yamlfile import Document
from hopmark.spec.base import checked_name
from hopmark.spec.machine import Machine
from hopmark.spec.site import Site
from hopmark.store.plans import TargetInfo

_MACHINE_KEYS = {"node", "mpi", "network"}


@dataclass(frozen=True)
class Target:
    name: str
    definition: Site | Machine

    @classmethod
    def read(cls, path: Path) -> "Target":
        document = Document.read(path)
        keys = set(document.parse(RootModel[dict[object, object]]).root)
        definition = document.parse(Machine) if keys & _MACHINE_KEYS else document.parse(Site)
        return cls(name_of(path), definition)

    @classmethod
    def thaw(cls, info: TargetInfo) -> "Target":
        model = Machine if info.simulated else Site
        return cls(info.name, model.model_validate(info.definition))

    def freeze(self) -> TargetInfo:
        simulated = isinstance(self.definition, Machine)
        return TargetInfo(
            name=self.name,
            title=self.definition.title or self.name,
            simulated=simulated,
            deterministic=simulated,
            definition=self.definition.model_dump(mode="json", by_alias=True, exclude_none=True),
        )


def name_of(path: Path) -> str:
    """A study, a target or a report is named after its file."""
    try:
        return checked_name(path.stem)
    except ValueError as error:
        raise InputError(f"{error} Rename the file.", path) from None
