"""What the runner needs of a way to start ranks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopmark.plan.slots import Slot
from hopmark.store.records import Provenance, Rank


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str]


class Launcher(ABC):
    @abstractmethod
    def program(self, build: Path, name: str, scratch: Path) -> list[str]:
        """What a rank runs to start one of our programs."""

    @abstractmethod
    def command(
        self, slots: list[Slot], program: list[str], scratch: Path, nic: int | None = None
    ) -> Command:
        """Start a program with a rank on each slot. The command will run in `scratch`."""

    @abstractmethod
    def ranks(self, identity: dict[str, Any]) -> list[Rank]:
        """Where the ranks ran, from what they said of themselves."""

    @abstractmethod
    def provenance(self, identity: dict[str, Any]) -> Provenance: ...

    def begin(self, label: str, benchmark: str, launch: int) -> None:
        """Called before each launch."""
        return

    def oversubscribes(self, slots: list[Slot]) -> bool:
        return False
