"""HTML pages. Each is one file that needs no network."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from hopmark.core.files import replace_file
from hopmark.report.catalogue import HISTORY, TEMPLATES, VALIDATION, Entry


def page(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**content)


def data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def write_index(entries: list[Entry], folder: Path) -> Path:
    paths = (path for start in (HISTORY, VALIDATION) for path in sorted(folder.glob(f"{start}*/")))
    others = [Entry(path.name, None, []) for path in paths]
    summaries = {entry.name: entry.summary(folder) for entry in (*entries, *others)}
    reports = {name: summary for name, summary in summaries.items() if summary}
    path = folder / "index.html"
    replace_file(path, page("index.html.j2", reports=reports))
    return path
