"""One part of a plan: which of its points a target can supply, and the key of their records."""

from dataclasses import dataclass
from functools import cache

from hopmark.core.files import digest
from hopmark.plan import placement as placing
from hopmark.plan.resources import allocation_of, nodes_for_distances, usable_cpus
from hopmark.plan.slots import Group, Slot, TooFewCoresError, layout
from hopmark.plan.sources import build_key
from hopmark.spec.benchmark import AnyBenchmark, CommandBenchmark, HarnessBenchmark
from hopmark.spec.machine import Machine
from hopmark.spec.site import Site
from hopmark.spec.study import Settings
from hopmark.spec.target import Target
from hopmark.store.plans import NotRun, Part, Placement, Timing
from hopmark.store.stored import Axes
from hopmark.topology.graph import UnavailableError


@dataclass(frozen=True)
class Wish:
    """What a sweep asks of one benchmark on one variant."""

    sweep: str
    name: str
    benchmark: AnyBenchmark
    variant: str | None
    points: list[tuple[Axes, Placement]]
    settings: Settings
    essential: bool


class PartMaker:
    def __init__(
        self, target: Target, oversubscribe: bool, own_build: str | None, only_nodes: list[str]
    ) -> None:
        """`own_build` is a label that is to have binaries of its own."""
        self._target = target
        self._site = target.definition if isinstance(target.definition, Site) else None
        self._local = bool(self._site and not self._site.slurm)
        self.oversubscribe = oversubscribe and self._local
        self.allocation = allocation_of(target, self.oversubscribe, only_nodes)
        self._only_nodes = sorted(only_nodes)
        self.variants = list(self._site.variants) if self._site else []
        self._build = cache(
            lambda variant: build_key(target.variant(variant)) + f"-{own_build}" * bool(own_build)
        )

    def launches(self, settings: Settings) -> int:
        return 1 if self._target.deterministic else settings.launches

    def make(self, wish: Wish) -> Part:
        benchmark = wish.benchmark
        placements = {str(axes["placement"]): placement for axes, placement in wish.points}
        resolved, reasons = {}, {}
        for words, placement in placements.items():
            try:
                resolved[words] = self._resolve(placement, benchmark)
            except UnavailableError as reason:
                reasons[words] = str(reason)

        # In a fixed order, so that reordering a list in the study measures nothing again.
        every = sorted(
            (axes for axes, _ in wish.points), key=lambda axes: str(sorted(axes.items()))
        )
        lacks = [self._lack(wish, axes) or reasons.get(str(axes["placement"])) for axes in every]
        runnable = [axes for axes, lack in zip(every, lacks, strict=True) if not lack]
        used = sorted({str(axes["placement"]) for axes in runnable})
        starts = _starts({placements[words]: resolved[words] for words in used})
        per_node = 1 + max((slot.core for slots in starts for slot in slots), default=-1)

        variant = wish.variant if wish.variant in self.variants else None
        ours = isinstance(benchmark, HarnessBenchmark)
        how = self._how(benchmark, wish.settings) | {
            "build": self._build(variant) if ours else None
        }
        identity = how | {
            "benchmark": wish.name,
            "points": runnable,
            "nodes": self._only_nodes,
            "target": self._target.variant(variant).physics(),
            "oversubscribed": self.oversubscribe and per_node > usable_cpus(),
        }
        return Part.model_validate(
            how
            | {
                "key": f"{wish.name}-{digest(identity)}",
                "sweep": wish.sweep,
                "variant": variant,
                "essential": wish.essential,
                "benchmark": benchmark.describe(wish.name),
                "parameters": sorted(benchmark.parameters),
                "points": runnable,
                "placements": {words: placements[words] for words in used},
                "not_run": [
                    NotRun(axes=a, reason=r) for a, r in zip(every, lacks, strict=True) if r
                ],
                "launches": self.launches(wish.settings),
                "timeout_s": wish.settings.timeout_s,
                "nodes": self._nodes(starts, [placements[words] for words in used]),
                "ranks": max(map(len, starts)),
                "ranks_per_node": per_node,
            }
        )

    def _how(self, benchmark: AnyBenchmark, settings: Settings) -> dict[str, object]:
        if isinstance(benchmark, CommandBenchmark):
            command = benchmark.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            unused = Timing(budget_s=0, min_samples=0, check=False).model_dump()
            return {"command": command | {"title": "", "method": ""}, "timing": unused}
        timing = settings.model_dump(include=set(Timing.model_fields))
        if isinstance(machine := self._target.definition, Machine):
            # A simulated launch gives every sample alike, unless the OS interrupts some.
            period_s = machine.noise.os.value.every if machine.noise and machine.noise.os else 0
            samples = 3 if benchmark.takes == "pairs" else 1
            samples = (
                settings.min_samples if "min_samples" in settings.model_fields_set else samples
            )
            timing |= {"budget_s": min(2 * period_s, settings.budget_s), "min_samples": samples}
        return {"program": benchmark.program, "arguments": benchmark.arguments, "timing": timing}

    def _resolve(self, placement: Placement, benchmark: AnyBenchmark) -> list[Group]:
        try:
            groups = placing.resolve(placement, self.allocation, arranged=False)
        except TooFewCoresError as reason:
            hint = "oversubscribe=true allows more" if self._local else "see its ranks_per_node"
            more = f" ({hint})" * bool(self._site and not self.oversubscribe)
            raise UnavailableError(f"{reason}{more}") from None
        ranks = sum(map(len, groups))
        if isinstance(benchmark, HarnessBenchmark):
            if benchmark.takes == "pairs" and any(len(group) != 2 for group in groups):
                raise UnavailableError("the benchmark needs pairs, so give the sweep 'pairs'")
            if (benchmark.takes == "scan") != bool(placement.scan):
                raise UnavailableError(
                    "'pairs: {scan: ...}' and the benchmark linkscan go together"
                )
            if min(map(len, groups)) < benchmark.least_ranks:
                raise UnavailableError(f"the benchmark needs {benchmark.least_ranks} ranks or more")
            if benchmark.takes == "whole group" and len(groups) > 1:
                raise UnavailableError("the benchmark needs one group, with no 'split'")
            if benchmark.takes == "grid" and (not placement.grid or placement.split):
                raise UnavailableError("the benchmark needs 'groups' with a whole 'grid'")
        elif benchmark.ranks not in (None, ranks):
            raise UnavailableError(f"the benchmark takes {benchmark.ranks} ranks, not {ranks}")
        elif len(groups) > 1 or placement.pattern or placement.given or placement.grid:
            raise UnavailableError("the program groups its ranks itself, so give only 'ranks'")
        return groups

    def _lack(self, wish: Wish, axes: Axes) -> str | None:
        benchmark = wish.benchmark
        external = isinstance(benchmark, CommandBenchmark)
        if wish.variant and wish.variant not in self.variants:
            return f"the target has no variant {wish.variant}"
        if external and self._site is None:
            return "only Hopmark's own programs run in the simulator"
        step = benchmark.size_step if isinstance(benchmark, HarnessBenchmark) else 1
        if int(axes.get("size_bytes", 0)) % step:
            return f"the benchmark's sizes are multiples of {step} B"
        gpus = any(axes[name] in p.needs_gpus for name, p in benchmark.parameters.items())
        gpus |= isinstance(benchmark, CommandBenchmark) and benchmark.needs_gpus
        if gpus and not (self._site and self._site.gpus_per_node):
            return "needs GPUs, and the target has no gpus_per_node"
        return None

    def _nodes(self, starts: list[list[Slot]], placements: list[Placement]) -> int:
        if not (self._site and self._site.slurm):
            return max(len({slot.node for slot in slots}) for slots in starts)
        counts = [
            nodes_for_distances(self._site)
            if placement.hops is not None
            else len({s.node for s in layout([placing.resolve(placement, self.allocation, False)])})
            for placement in placements
        ]
        return max(counts, default=0)


def _starts(resolved: dict[Placement, list[Group]]) -> list[list[Slot]]:
    """The ranks of each start of the program: one for all pairs, and one for each group."""
    alone = [layout([groups]) for placement, groups in resolved.items() if placement.grouped]
    return [layout(g for placement, g in resolved.items() if not placement.grouped), *alone]
