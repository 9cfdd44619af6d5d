"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hopmark.core.workspace import Workspace, is_path

if TYPE_CHECKING:
    from hopmark.spec.config import Request

Target = Annotated[
    str | None, typer.Option(help="A site or a simulated machine, by name or path; or a list a,b.")
]
Study = Annotated[str | None, typer.Option(help="A study, by name or path; or a list a,b.")]
Label = Annotated[str | None, typer.Option(help="The name of a set of measurements.")]
Scale = Annotated[str | None, typer.Option(help="quick or paper.")]
Oversubscribe = Annotated[
    bool, typer.Option("--oversubscribe", help="Allow more ranks than CPUs, and mark the results.")
]
Rebuild = Annotated[
    bool,
    typer.Option("--rebuild", help="Compile afresh for this label; the old binaries are kept."),
]
ResultsFolder = Annotated[Path | None, typer.Option("--results", help="The folder for all output.")]


def overrides(**given: Any) -> dict[str, str]:
    """The options that were given, as config keys. Paths become absolute."""
    found = {key: str(value) for key, value in given.items() if value not in (None, False)}
    for key in found.keys() & {"target", "study", "results"}:
        names = [found[key]] if key == "results" else found[key].split(",")
        found[key] = ",".join(
            str(Path(name).expanduser().absolute()) if key == "results" or is_path(name) else name
            for name in names
        )
    return found


def request(**given: Any) -> "Request":
    from hopmark.spec.config import Request

    return Request(Workspace.around(Path.cwd()), overrides(**given))
