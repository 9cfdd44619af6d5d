"""HTML pages. Each is one file that needs no network."""

from pathlib import Path
from typing import Any

import jinja2

from hopmark.core.files import replace_file
from hopmark.report.catalogue import HISTORY, TEMPLATES, VALIDATION, Entry

OVERLAY = "overlay-"
_ROLES = {
    "prediction": "Predictions",
    "assumed": "Predictions that turn on an assumption",
    "calibration": "Calibrations, which show only that a model was set up right",
}


def page(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**content)


def write_index(entries: list[Entry], folder: Path) -> Path:
    starts = (OVERLAY, HISTORY, VALIDATION)
    paths = (path for start in starts for path in sorted(folder.glob(f"{start}*/")))
    others = [Entry(path.name, None, []) for path in paths]
    summaries = {entry.name: entry.summary(folder) for entry in (*entries, *others)}
    reports = {name: summary for name, summary in summaries.items() if summary}
    claims: dict[str, dict[str, list[tuple[str, str]]]] = {role: {} for role in _ROLES}
    for name, summary in reports.items():
        for claim, role, verdict in summary.get("verdicts", []):
            claims[role].setdefault(verdict, []).append((name, claim))
    path = folder / "index.html"
    replace_file(path, page("index.html.j2", reports=reports, claims=claims, roles=_ROLES))
    return path
