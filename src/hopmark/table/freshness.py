"""Whether the stored table still matches the records. Quick, and without pandas."""

from pathlib import Path

from hopmark import __version__
from hopmark.core.files import digest
from hopmark.store.results import Results


def state(results: Results) -> str:
    return digest([__version__, [(run, results.state(run)) for run in results.all_runs()]])


def stamp_path(results: Results) -> Path:
    return results.root / ".table.state"


def is_fresh(results: Results) -> bool:
    stamp = stamp_path(results)
    return results.table.exists() and stamp.exists() and stamp.read_text() == state(results)
