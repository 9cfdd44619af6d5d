"""Building with Spack, from spack.yaml and the recipe in spack_repo/."""

import json
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from hopmark.build.environment import anchored
from hopmark.build.shop import TOOLCHAIN, Shop, toolchain
from hopmark.core.files import file_digest
from hopmark.core.workspace import BUNDLED
from hopmark.plan.sources import spack_manifest
from hopmark.spec.site import Spack

PACKAGE = "hopmark-benchmarks"
LOCK = "spack.lock"
_MEND = "Source Spack's setup-env.sh, or set spack.command; see docs/sites.md."


def build_with_spack(shop: Shop, prefix: Path, settings: Spack) -> dict[str, str]:
    """The programs are copied out of Spack's store, but keep using its libraries."""
    environment = shop.scratch / "environment"
    environment.mkdir()
    _write_manifest(shop, settings, environment / "spack.yaml")
    spack = [*anchored([settings.command]), "--env-dir", str(environment)]
    if settings.externals:
        shop.run(*spack, "external", "find", "--not-buildable", *settings.externals, mend=_MEND)
    shop.run(*spack, "install", "--fail-fast", mend=_MEND)

    installed = Path(shop.run(*spack, "location", "--install-dir", PACKAGE, mend=_MEND).strip())
    for folder in ("bin", "lib", "share"):
        shutil.copytree(installed / folder, prefix / folder)
    shutil.copy(environment / LOCK, prefix / LOCK)
    lock = json.loads((prefix / LOCK).read_bytes())
    packages = lock["concrete_specs"].values()
    return toolchain((prefix / TOOLCHAIN).read_text()) | {
        "spack": lock.get("spack", {}).get("version", "unknown"),
        "spack hash": next(spec["hash"] for spec in packages if spec["name"] == PACKAGE),
        "spack packages": " ".join(sorted(f"{s['name']}@{s['version']}" for s in packages)),
        "spack.lock digest": file_digest(prefix / LOCK),
    }


def _write_manifest(shop: Shop, settings: Spack, path: Path) -> None:
    """The user's spack.yaml, with this installation's recipe and sources in place of its paths."""
    yaml = YAML()
    source = spack_manifest()
    manifest = yaml.load(source)
    spack = manifest["spack"]
    others = [repo for repo in spack.get("repos", []) if not repo.endswith("spack_repo")]
    recipe = shutil.copytree(BUNDLED / "spack_repo", shop.scratch / "spack_repo")
    spack["repos"] = [str(recipe), *others]
    spack["develop"] = {PACKAGE: {"spec": f"{PACKAGE}@=main", "path": str(shop.copy_sources())}}
    spack["specs"] = [
        f"{spec} {settings.spec}".strip() if str(spec).startswith(PACKAGE) else spec
        for spec in spack["specs"]
    ]
    yaml.dump(manifest, path)
