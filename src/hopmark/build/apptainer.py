"""Packaging the programs in an Apptainer image, from the definitions in containers/."""

from pathlib import Path

from hopmark.build.cmake import build_with_cmake
from hopmark.build.environment import anchored
from hopmark.build.shop import TOOLCHAIN, Shop, toolchain
from hopmark.build.spack import LOCK, build_with_spack
from hopmark.core.files import file_digest
from hopmark.core.workspace import BUNDLED
from hopmark.spec.site import Apptainer, Site

IMAGE = "hopmark.sif"
_INSIDE = "/opt/hopmark"
_MEND = "Load Apptainer's module, or see the `apptainer` keys in docs/sites.md."


def build_image(shop: Shop, prefix: Path, site: Site) -> dict[str, str]:
    settings = site.apptainer
    facts: dict[str, str] = {}
    # The definitions copy these folders from where the build runs.
    programs = shop.scratch / "programs"
    if settings.contents == "spack":
        facts = build_with_spack(shop, programs, site.spack)
        (prefix / LOCK).write_bytes((programs / LOCK).read_bytes())
    elif settings.contents == "cmake":
        facts = build_with_cmake(shop, programs)
    else:
        shop.copy_sources()

    definition = BUNDLED / "containers" / ("prebuilt.def" if facts else "benchmarks.def")
    local = settings.bootstrap == "localimage"
    base = Path(settings.base).expanduser().absolute() if local else settings.base
    command = [*anchored([settings.command]), "build", *settings.build_options]
    command += ["--build-arg", f"BOOTSTRAP={settings.bootstrap}", "--build-arg", f"BASE={base}"]
    shop.run(*command, prefix / IMAGE, definition, mend=_MEND)
    if not facts:
        read = [*_exec(settings, prefix), "cat", f"{_INSIDE}/{TOOLCHAIN}"]
        facts = toolchain(shop.run(*read, mend=_MEND))
    return facts | {"image digest": f"sha256:{file_digest(prefix / IMAGE)}"}


def in_image(settings: Apptainer, build: Path, program: str) -> list[str]:
    """What each rank runs. The launcher stays outside the image."""
    return [*_exec(settings, build), f"{_INSIDE}/bin/{program}"]


def _exec(settings: Apptainer, build: Path) -> list[str]:
    return [*anchored([settings.command]), "exec", *settings.options, str(build / IMAGE)]
