"""A module for each tool. Adding one here is all that a new importer takes."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import Protocol, cast

from hopmark.logs.sheet import Section, Sheet


class Tool(Protocol):
    NAME: str
    OPENING: str
    """Matches the start of a line, in any letter case, that only this tool writes. The log is the
    tool's from there to another tool's opening."""

    def read(self, section: Section) -> Iterable[Sheet]: ...


TOOLS = [
    cast(Tool, importlib.import_module(f"{__name__}.{module.name}"))
    for module in pkgutil.iter_modules(__path__)
]
