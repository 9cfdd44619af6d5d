"""A report's definition and its data, put together as a paper."""

import itertools

import pandas as pd

from hopmark.analysis.claims import HOLDS, Verdict, judge
from hopmark.analysis.numbers import Value, compute
from hopmark.analysis.summary import summarise
from hopmark.core.units import counted
from hopmark.report import facts, imported
from hopmark.report.curves import curves
from hopmark.report.default import default_report, default_sections
from hopmark.report.document import Block, Chapter, FigureBlock, Paper, Span, TableBlock, plain
from hopmark.report.prose import Prose
from hopmark.spec.axes import inside
from hopmark.spec.machine import Machine
from hopmark.spec.report import Figure, Report
from hopmark.store.columns import NOT_RUN, OK
from hopmark.table.table import Table

_TOOLS = {
    "smpi": "SimGrid and its MPI implementation, SMPI. simgrid.org.",
    "hopmark": "Hopmark: declarative benchmarking for HPC interconnects. docs/method.md.",
}

_ROLES = (
    "A calibration had a parameter of the machine set from it, so it shows only that the model "
    "was set up right. A prediction had none. An assumed claim is a prediction whose verdict "
    "turns on a figure that nobody published."
)


class Composition:
    """Errors carry their location in the report's definition."""

    def __init__(self, report: Report | None, table: Table) -> None:
        self._table = table
        self._target = table.runs[0].target
        self._machine = (
            Machine.model_validate(self._target.definition) if self._target.simulated else None
        )
        self._origins = imported.origins_of(table)
        self._points = summarise(table.rows)
        self._titles = {p.benchmark.name: p.benchmark.title for r in table.runs for p in r.parts}
        self._tables = itertools.count(1)

        self.curves: dict[str, pd.DataFrame] = {}
        self.report = report or default_report(table.runs[0], self._points)
        self._select_curves()
        if report:
            self._add_what_no_figure_shows()
        self.figures = [figure for _, figure in self.report.figures()]

        numbers: dict[str, Value] = {}
        for name, number in self.report.numbers.items():
            with inside("numbers", name):
                numbers[name] = compute(number, self._points)
        self.verdicts: list[Verdict] = []
        for index, claim in enumerate(self.report.claims):
            with inside("claims", index):
                self.verdicts.append(judge(claim, numbers))

        self._references = dict(self.report.references)
        tool = "smpi" if self._machine else "hopmark"
        extra = (self._machine.references if self._machine else {}) | {tool: _TOOLS[tool]}
        self._references |= {k: v for k, v in extra.items() if k not in self._references}
        self._prose = Prose(numbers, [f.id for f in self.figures], list(self._references))

        rows = table.rows
        self.point_count = len(facts.points_of(rows))
        self.not_run = len(facts.points_of(rows[rows["status"] == NOT_RUN]))
        self.failed = len(facts.points_of(rows[~rows["status"].isin([OK, NOT_RUN])]))

    def _select_curves(self) -> None:
        for location, figure in self.report.figures():
            if figure.id not in self.curves:
                with inside(*location):
                    self.curves[figure.id] = curves(figure, self._points, self._titles)

    def _add_what_no_figure_shows(self) -> None:
        """A sweep added to a study appears in its report without an edit there."""
        shown = {
            pair
            for points in self.curves.values()
            for pair in zip(points["sweep"], points["benchmark"], strict=True)
        }
        parts = [part for run in self._table.runs for part in run.parts]
        rest = [part for part in parts if (part.sweep, part.benchmark.name) not in shown]
        sections, numbers = default_sections(rest, self._points, taken=set(self.curves))
        self.report = self.report.model_copy(
            update={
                "sections": self.report.sections + sections,
                "numbers": self.report.numbers | numbers,
            }
        )
        self._select_curves()

    def drawn(self) -> list[Figure]:
        return [f for f in self.figures if self.curves[f.id]["median"].notna().any()]

    def paper(self) -> Paper:
        report, prose = self.report, self._prose
        tool = "[@smpi]" if self._machine else "[@hopmark]"
        described, sampling = ("", imported.METHOD) if self._origins else facts.method(self._table)
        chapters = [
            Chapter("Introduction", prose.paragraphs(report.introduction)),
            Chapter("Platform", [] if self._origins else self._platform()),
            Chapter(
                "Method",
                prose.paragraphs(f"{described}\n{sampling.rstrip('.')} {tool}.\n{report.method}"),
            ),
            *(
                Chapter(s.title, [*prose.paragraphs(s.text), *map(self._figure, s.figures)])
                for s in report.sections
            ),
            Chapter("Claims", self._claims()),
            Chapter("Discussion", prose.paragraphs(report.discussion)),
            Chapter("Points without a result", self._gaps()),
            Chapter("Provenance", self._provenance()),
        ]
        return Paper(
            title=report.title,
            byline=self.byline(),
            notices=self.notices(),
            abstract=prose.spans(report.abstract),
            chapters=[chapter for chapter in chapters if chapter.blocks],
            references=list(self._references.values()),
        )

    def byline(self) -> str:
        labels = ", ".join(dict.fromkeys(run.label for run in self._table.runs))
        names = dict.fromkeys((self._target.title, self._target.name))
        target = " · target ".join(names)
        return " · ".join(filter(None, (target, f"label {labels}", facts.dates(self._table.rows))))

    def notices(self) -> list[str]:
        if self._origins:
            return imported.notices(self._table)
        notices = ["All results are simulated."] * self._target.simulated
        if self._points["oversubscribed"].any():
            notices.append("Some measurements had more ranks than CPUs, and are marked.")
        points = counted(self.point_count, "point")
        if self.failed:
            notices.append(f"{self.failed:,} of {points} failed or are missing.")
        if self.not_run:
            notices.append(f"The target could not supply {self.not_run:,} of {points}.")
        return notices

    def _platform(self) -> list[Block]:
        number = next(self._tables)
        if not self._machine:
            rows = facts.real_platform(self._table)
            text = f"Table {number} describes the machine, as the benchmark's ranks found it."
            return [plain(text), TableBlock(number, "The platform.", [], rows, [1])]
        rows = facts.machine_platform(self._machine, list(self._references))
        text = (
            f"The machine is simulated. Table {number} gives each of its parameters with the "
            "source: a publication, the claim that it was fitted to, or an assumption."
        )
        header = ["Parameter", "Value", "Source"]
        return [plain(text), TableBlock(number, "The simulated platform.", header, rows, [1])]

    def _figure(self, figure: Figure) -> Block:
        points = self.curves[figure.id]
        note = facts.band_note(points) if len(points) else "The study has no such points."
        caption = [*self._prose.spans(figure.caption), Span(f" {note}".rstrip())]
        return FigureBlock(
            figure.id, self.figures.index(figure) + 1, caption, figure in self.drawn()
        )

    def _claims(self) -> list[Block]:
        if not self.verdicts:
            return []
        number = next(self._tables)
        rows = [
            [
                *(["", ""] if n else [v.claim.id, v.claim.role]),
                f.what,
                f.published,
                f.obtained,
                f.verdict,
            ]
            for v in self.verdicts
            for n, f in enumerate(v.findings)
        ]
        header = ["Claim", "Role", "Quantity", "Published", "Obtained", "Verdict"]
        caption = "Published results beside " + ("simulated ones." if self._machine else "ours.")
        held = sum(verdict.verdict == HOLDS for verdict in self.verdicts)
        text = (
            f"Table {number} tests the published claims. Holding: {held} of {len(self.verdicts)}."
        )
        return [
            plain(f"{text} {_ROLES}"),
            TableBlock(number, caption, header, rows, [2], wide=True),
        ]

    def _gaps(self) -> list[Block]:
        # An import has no log of a failed attempt beside it to point to.
        shown = self._table.rows.assign(record=None) if self._origins else self._table.rows
        if not (rows := facts.gaps(Table(shown, self._table.runs))):
            return []
        number = next(self._tables)
        text = f"Table {number} lists what is absent from the figures and numbers above, and why."
        header = ["Benchmark", "Where", "Points", "Status", "Reason"]
        caption = "Points that lack a result in at least one launch."
        return [plain(text), TableBlock(number, caption, header, rows, [1, 4], wide=True)]

    def _provenance(self) -> list[Block]:
        blocks = imported.provenance(self._origins, next(self._tables)) if self._origins else []
        for run in (run for run in self._table.runs if not run.origins):
            number = next(self._tables)
            chosen = f"--target {run.target.name} --study {run.study} --scale {run.scale}"
            command = f"hopmark run {chosen} --label auto"
            text = (
                f"Table {number} tells where the data came from. To measure it again: `{command}`."
            )
            rows = facts.provenance(self._table, run)
            blocks += self._prose.paragraphs(text)
            blocks.append(
                TableBlock(number, f"Provenance of the study {run.study}.", [], rows, [1])
            )
        return blocks
