"""The identity of a build, which is known before anything is compiled."""

from pathlib import Path

from hopmark.core.files import digest, file_digest, tree_digest
from hopmark.core.workspace import BUNDLED, Workspace
from hopmark.spec.machine import Machine
from hopmark.spec.site import Site

_SOURCES = ("**/*.[ch]", "**/*.[ch]pp", "**/*.f90", "**/*.upc", "**/*.cmake", "**/CMakeLists.txt")
_VARIABLES = (
    "PATH",
    "CC",
    "CFLAGS",
    "FFLAGS",
    "MPI_HOME",
    "HOPMARK_SHMEM",
    "HOPMARK_COARRAY",
    "HOPMARK_UPC",
)


def spack_manifest() -> Path:
    own = Workspace.around(Path.cwd()).root / "spack.yaml"
    return own if own.is_file() else BUNDLED / "spack.yaml"


def build_key(definition: Site | Machine) -> str:
    if isinstance(definition, Machine):
        return f"smpi-{_sources('benchmarks', 'simulators')}"
    site = definition
    inputs: list[object] = [_sources("benchmarks"), site.modules]
    inputs += [site.environment.get(name) for name in _VARIABLES]
    if site.build == "apptainer":
        image = site.apptainer.model_dump(include={"contents", "bootstrap", "base"})
        inputs += [image, tree_digest(BUNDLED, ["containers/*.def"])]
    if "spack" in (site.build, site.build == "apptainer" and site.apptainer.contents):
        recipe = tree_digest(BUNDLED, ["spack_repo/**/*.py"])
        inputs += [site.spack.spec, site.spack.externals, recipe, file_digest(spack_manifest())]
    return f"{site.build}-{digest(inputs)}"


def _sources(*folders: str) -> str:
    return tree_digest(BUNDLED, [f"{folder}/{p}" for folder in folders for p in _SOURCES])
