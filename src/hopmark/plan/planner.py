"""Plans for all that a request selects."""

from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from hopmark.core.errors import BadValueError, InputError, unknown
from hopmark.core.files import digest
from hopmark.core.workspace import BENCHMARKS, MACHINES, SITES, STUDIES
from hopmark.core.yamlfile import Document
from hopmark.plan import placement as placing
from hopmark.plan.expand import Expansion, check_limit
from hopmark.plan.resources import allocation_of, usable_cpus
from hopmark.plan.sources import build_key
from hopmark.spec.axes import inside
from hopmark.spec.benchmark import Benchmark
from hopmark.spec.config import Request
from hopmark.spec.study import SCALES, Settings, Study
from hopmark.spec.target import Target, name_of
from hopmark.store.columns import HARNESS_METRICS
from hopmark.store.plans import BenchmarkInfo, NotRun, Part, Placement, Plan, Timing
from hopmark.store.stored import Axes
from hopmark.topology.graph import UnavailableError

MAX_MEASUREMENTS = 2_000_000
"""Points times launches, in one study."""


def make_plans(request: Request) -> list[Plan]:
    planners: dict[Path, Planner] = {}
    plans: dict[tuple[str, str], Plan] = {}
    for run in request.config.selection():
        target = request.find("target", run.target, SITES, MACHINES)
        if target not in planners:
            planners[target] = Planner(request, Target.read(target))
        study = request.find("study", run.study, STUDIES)
        plan = planners[target].plan(study)
        if plans.setdefault((plan.target.name, plan.study), plan) != plan:
            text = f"two different files give the run {plan.study} on {plan.target.name}."
            raise InputError(f"{text} Rename one, or run them apart.")
    return list(plans.values())


class Planner:
    """Plans studies on one target."""

    def __init__(self, request: Request, target: Target) -> None:
        self._request = request
        self._target = target
        self._info = target.freeze()
        self._oversubscribe = request.config.oversubscribe and not self._info.simulated
        self._allocation = allocation_of(target, self._oversubscribe)
        self._build = build_key(self._info.simulated)
        self._benchmark = cache(self._load_benchmark)
        self._offered = cache(self._offer)

    def plan(self, path: Path) -> Plan:
        document = Document.read(path)
        study = document.parse(Study)
        try:
            parts = self._parts(study)
        except BadValueError as error:
            raise document.error(str(error), error.location) from None
        return Plan(
            study=name_of(path),
            title=study.title or name_of(path),
            description=study.description.strip(),
            target=self._info,
            label=self._request.label,
            scale=self._request.config.scale,
            oversubscribe=self._oversubscribe,
            build=self._build,
            parts=parts,
        )

    def _parts(self, study: Study) -> list[Part]:
        chosen = self._request.config.scale
        parts: list[Part] = []
        points = measurements = 0
        for index, (name, sweep) in enumerate(zip(study.sweep_names(), study.sweeps, strict=True)):
            with inside("sweeps", index):
                # A slip in the other scale shows now, and not on the night before a deadline.
                expansion = {s: Expansion(sweep, s, self._benchmark) for s in SCALES}[chosen]
                settings = study.settings(sweep, chosen)
                check_limit(points := points + expansion.count)
                measurements += expansion.count * self._launches(settings)
                if measurements > MAX_MEASUREMENTS:
                    raise ValueError(
                        f"points times launches come to {measurements:,}, and the limit is "
                        f"{MAX_MEASUREMENTS:,} a study. Use fewer of either."
                    )
                parts += self._parts_of_sweep(name, expansion, settings)
        return parts

    def _launches(self, settings: Settings) -> int:
        return 1 if self._info.deterministic else settings.launches

    def _parts_of_sweep(self, name: str, expansion: Expansion, settings: Settings) -> list[Part]:
        points: dict[str, dict[tuple[object, ...], tuple[Axes, Placement]]] = defaultdict(dict)
        for choice in expansion.choices():
            parameters = self._benchmark(choice["benchmark"]).parameters
            asked = tuple((key, choice[key]) for key in self._placement_keys if key in choice)
            for placement, described in self._offered(asked):
                if not expansion.excludes(choice | {"place": placement.place}):
                    axes = {"size_bytes": choice["size"], **described}
                    axes |= {key: choice[key] for key in sorted(parameters)}
                    points[choice["benchmark"]][tuple(axes.items())] = (axes, placement)
        if not points:
            raise BadValueError("this excludes every point of the sweep. Narrow it.", "exclude")
        return [
            self._part(name, benchmark, list(found.values()), settings)
            for benchmark, found in points.items()
        ]

    @cached_property
    def _placement_keys(self) -> list[str]:
        return list(Placement.model_fields)

    def _offer(self, asked: tuple[tuple[str, object], ...]) -> list[tuple[Placement, Axes]]:
        found = placing.offered(Placement.model_validate(dict(asked)), self._allocation)
        return [(placement, placing.columns(placement)) for placement in found]

    def _part(
        self, sweep: str, name: str, points: list[tuple[Axes, Placement]], settings: Settings
    ) -> Part:
        benchmark = self._benchmark(name)
        placements = {str(axes["placement"]): placement for axes, placement in points}
        resolved, reasons = {}, {}
        for words, placement in placements.items():
            try:
                resolved[words] = placing.resolve(placement, self._allocation)
            except UnavailableError as reason:
                crowd = isinstance(reason, placing.TooFewCoresError) and not self._info.simulated
                hint = " (oversubscribe=true allows more)" * (crowd and not self._oversubscribe)
                reasons[words] = f"{reason}{hint}"
        slots = placing.layout(resolved.values())

        # In a fixed order, so that reordering a list in the study measures nothing again.
        every = sorted((axes for axes, _ in points), key=lambda axes: str(sorted(axes.items())))
        runnable = [axes for axes in every if axes["placement"] in resolved]
        # A deterministic machine gives every sample alike, so time spent on more is wasted.
        timing = (
            Timing(budget_s=0, min_samples=3, check=settings.check)
            if self._info.deterministic
            else Timing(**settings.model_dump(include=set(Timing.model_fields)))
        )
        identity = {
            "benchmark": [name, benchmark.program, benchmark.arguments],
            "points": runnable,
            "timing": timing.model_dump(),
            "build": self._build,
            "target": self._target.definition.physics(),
            "oversubscribed": self._oversubscribe and len(slots) > usable_cpus(),
        }
        return Part(
            key=f"{name}-{digest(identity)}",
            sweep=sweep,
            benchmark=BenchmarkInfo(
                name=name,
                title=benchmark.title,
                method=benchmark.method.strip(),
                metrics={metric: HARNESS_METRICS[metric] for metric in benchmark.metrics},
            ),
            program=benchmark.program,
            arguments=dict(benchmark.arguments),
            parameters=sorted(benchmark.parameters),
            points=runnable,
            placements={words: placements[words] for words in sorted(resolved)},
            not_run=[
                NotRun(axes=axes, reason=reasons[str(axes["placement"])])
                for axes in every
                if axes["placement"] in reasons
            ],
            launches=self._launches(settings),
            timing=timing,
            timeout_s=settings.timeout_s,
            nodes=len({slot.node for slot in slots}),
            ranks=len(slots),
        )

    def _load_benchmark(self, name: str) -> Benchmark:
        known = self._request.workspace.files(BENCHMARKS)
        if name not in known:
            raise ValueError(unknown("benchmark", name, known))
        return Document.read(known[name]).parse(Benchmark)
