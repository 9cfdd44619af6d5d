"""Whether the stored table still matches the records. Quick, and without pandas."""

import hashlib
from pathlib import Path

from hopmark import __version__
from hopmark.core.files import digest
from hopmark.store.results import Results


def state(results: Results) -> str:
    return digest([__version__, [(run, results.state(run)) for run in results.all_runs()]])


def stamp_path(results: Results) -> Path:
    return results.root / ".table.state"


def stamp(of_records: str, table: bytes) -> str:
    """It names the table too, since the two files may be those of different writers."""
    return f"{of_records} {hashlib.sha256(table).hexdigest()}"


def fresh_table(results: Results) -> bytes | None:
    try:
        found, table = stamp_path(results).read_bytes(), results.table.read_bytes()
    except FileNotFoundError:
        return None
    return table if found == stamp(state(results), table).encode() else None


def is_fresh(results: Results) -> bool:
    return fresh_table(results) is not None
