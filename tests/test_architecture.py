import ast
from pathlib import Path

import hopmark

ORDER = [
    "core",
    "topology",
    "store",
    "spec",
    "mapping",
    "scan",
    "plan",
    "build",
    "run",
    "logs",
    "table",
    "analysis",
    "gate",
    "twin",
    "model",
    "report",
    "workflow",
    "cli",
]
PACKAGE = Path(hopmark.__file__).parent


def imported_stages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hopmark."):
            yield node.module.split(".")[1]


def test_no_stage_imports_a_later_one():
    backwards = [
        f"{path.relative_to(PACKAGE)} imports {stage}"
        for path in PACKAGE.glob("*/**/*.py")
        for stage in imported_stages(path)
        if ORDER.index(stage) > ORDER.index(path.relative_to(PACKAGE).parts[0])
    ]
    assert backwards == []
