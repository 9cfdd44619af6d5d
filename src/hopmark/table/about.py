"""What the table says about each run, besides its rows. Reports need nothing else."""

from hopmark.store.imports import Origin
from hopmark.store.plans import BenchmarkInfo, RunId, TargetInfo, Timing
from hopmark.store.records import Provenance, Rank
from hopmark.store.stored import Stored


class PartInfo(Stored):
    sweep: str
    benchmark: BenchmarkInfo
    launches: int
    timing: Timing


class RunInfo(Stored):
    study: str
    title: str
    description: str
    target: TargetInfo
    label: str
    scale: str
    parts: list[PartInfo]
    provenance: Provenance = Provenance()
    ranks: list[Rank] = []
    """Those of the first launch."""

    variants: dict[str, Provenance] = {}
    origins: list[Origin] = []
    """The files of an imported run."""

    @property
    def id(self) -> RunId:
        return RunId(self.target.name, self.label, self.study)
