"""A site: a real machine, and how to build for it and start ranks on it."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from hopmark.spec.base import Count, Name, Spec, Time, whole
from hopmark.spec.limits import Limit
from hopmark.spec.topology import AnyTopology


def _text(value: object) -> object:
    """YAML reads `4` as a number, but a command takes text."""
    if isinstance(value, str) and "\0" in value:
        raise ValueError("a command cannot take a NUL character. Remove it.")
    return str(value) if type(value) is int else value


def _matching(pattern: str, kind: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} cannot be {kind}.")
        return value

    return AfterValidator(check)


Word = Annotated[str, BeforeValidator(_text)]
"""One argument of a command. No shell ever sees it."""

_Variable = Annotated[str, _matching(r"[A-Za-z_]\w*", "a variable. Use letters, digits and _")]
# `module` hands its arguments to a shell.
_Module = Annotated[Word, _matching(r"\w[\w./@+:-]*", "a module. Write it like openmpi/5.0.3")]


class Stack(Spec):
    """The keys that a variant may change."""

    modules: list[_Module] = []
    launcher: Word | None = None
    launcher_options: list[Word] = []
    wrapper: list[Word] = []
    """A command that each rank runs, with the program and its arguments after it."""

    environment: dict[_Variable, Word] = {}


class Nic(Spec):
    """How a rank comes to use one NIC alone."""

    wrapper: list[Word] = []
    environment: dict[_Variable, Word] = {}


class Slurm(Spec):
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    reservation: Word | None = None
    constraint: Word | None = None
    exclusive: StrictBool = True
    options: list[Word] = []
    """Further ones for sbatch."""

    max_nodes: Count = 4
    max_time: Time = Field(default="1 h", validate_default=True)
    build_on: Literal["login", "compute"] = "login"

    def capped(self, nodes: int) -> int:
        """The default of `max_nodes` is to keep a first study small, not to cut `all` short."""
        return min(nodes, self.max_nodes) if "max_nodes" in self.model_fields_set else nodes


class Spack(Spec):
    command: Word = "spack"
    spec: Word = ""
    """Added to the package's name, as in `%gcc@13 ^openmpi`."""

    externals: list[Name] = ["cmake", "gmake", "openmpi", "mpich"]
    """Packages to find on the system rather than build."""


class Apptainer(Spec):
    command: Word = "apptainer"
    contents: Literal["image", "cmake", "spack"] = "image"
    """Whether the programs are compiled in the image, or outside it and then copied in."""

    bootstrap: Name = "docker"
    base: Word = "debian:12"
    build_options: list[Word] = []
    options: list[Word] = []
    """For `apptainer exec`."""


class Site(Stack):
    title: str = ""
    slurm: Slurm | None = None
    ranks_per_node: Count | None = None
    gpus_per_node: Annotated[int, BeforeValidator(whole(0, 1024))] = 0
    nics: list[Nic] = []
    binding: Literal["cores", "threads", "none"] = "cores"
    topology: AnyTopology | None = None
    variants: dict[Name, Stack] = {}
    limits: list[Limit] = []
    build: Literal["cmake", "spack", "apptainer"] = "cmake"
    spack: Spack = Field(default_factory=Spack)
    apptainer: Apptainer = Field(default_factory=Apptainer)

    def variant(self, name: str | None) -> "Site":
        """A variant's modules and environment add to the site's; its other keys replace them."""
        if name is None:
            return self
        stack = self.variants[name]
        changes = {key: getattr(stack, key) for key in stack.model_fields_set}
        changes["modules"] = self.modules + stack.modules
        changes["environment"] = self.environment | stack.environment
        return self.model_copy(update=changes | {"variants": {}})

    def physics(self) -> dict[str, object]:
        """All that can change a measurement, and so not the account or the time limit."""
        unrelated = {"title", "slurm", "topology", "variants", "ranks_per_node", "limits"}
        found = self.model_dump(exclude=unrelated, exclude_defaults=True)
        if self.slurm:
            found["slurm"] = self.slurm.model_dump(include={"partition", "constraint", "exclusive"})
        return found
