"""How the launches that are still to do are packed into jobs. A job is a plan with fewer parts."""

from collections import defaultdict
from collections.abc import Iterable

from hopmark.store.plans import Part, Plan
from hopmark.store.results import Results


def pack(plans: Iterable[Plan], results: Results) -> list[Plan]:
    """A job for each real study, since allocations are dear, and for each simulated sweep, since
    those can run side by side. A part that two sweeps have in common is measured once."""
    jobs = []
    covered: dict[tuple[str, str], int] = {}
    for plan in plans:
        groups: dict[str, list[Part]] = defaultdict(list)
        for part in plan.parts:
            key = (plan.target.name, part.key)
            if max(results.unfinished(plan.id, part), default=0) > covered.get(key, 0):
                covered[key] = part.launches
                groups[part.sweep if plan.target.simulated else ""].append(part)
        jobs += [plan.model_copy(update={"parts": parts}) for parts in groups.values()]
    return jobs
