"""What differs, besides the results, between two sets of measurements."""

from collections.abc import Iterator
from typing import Any

from hopmark.store.baselines import Circumstances
from hopmark.store.records import Provenance
from hopmark.table.table import Table

_BESIDE_THE_POINT = {"timer resolution", "build", "title", "source", "note", "references", "text"}
_MOST_LIBRARIES_NAMED = 6


def circumstances_of(table: Table) -> Circumstances:
    """Those of the label that was measured last."""
    if not table.runs:
        return Circumstances()
    ends = table.rows.dropna(subset="measured_at").groupby("label")["measured_at"].max()
    last = ends.sort_values(kind="stable").index[-1] if len(ends) else table.runs[-1].label
    runs = [run for run in table.runs if run.label == last]
    run = max(runs, key=lambda run: len(run.provenance.libraries))
    return Circumstances(
        target=run.target.without_files().definition,
        provenance=run.variants or {"": run.provenance},
    )


def differences(old: Circumstances, new: Circumstances) -> list[str]:
    found: list[str] = []
    for variant in [name for name in old.provenance if name in new.provenance]:
        listed = _of_provenance(old.provenance[variant], new.provenance[variant])
        found += [f"variant {variant}: " * bool(variant) + text for text in listed]
    if old.target and new.target:
        found += _changed(dict(_flattened(old.target)), dict(_flattened(new.target)))
    return found


def _of_provenance(old: Provenance, new: Provenance) -> Iterator[str]:
    yield from _changed(old.stack | old.context, new.stack | new.context)
    before, after = old.libraries, new.libraries
    kinds = {
        "changed": [name for name in before if after.get(name, before[name]) != before[name]],
        "newly loaded": [name for name in after if name not in before],
        "no longer loaded": [name for name in before if name not in after],
    }
    for kind, names in kinds.items() if before and after else ():
        more = len(names) - _MOST_LIBRARIES_NAMED
        if names:
            listed = ", ".join(sorted(names)[:_MOST_LIBRARIES_NAMED])
            yield f"libraries {kind}: {listed}" + f" and {more} more" * (more > 0)


def _changed(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [
        f"{name}: {old.get(name, 'unset')} → {new.get(name, 'unset')}"
        for name in dict.fromkeys([*old, *new])
        if old.get(name) != new.get(name) and name not in _BESIDE_THE_POINT
    ]


def _flattened(item: Any, *path: str) -> Iterator[tuple[str, str]]:
    """A target's file, as dotted keys."""
    if not isinstance(item, dict):
        yield ".".join(step for step in path if step != "value"), str(item)
        return
    for key, child in item.items():
        if key not in _BESIDE_THE_POINT:
            yield from _flattened(child, *path, str(key))
