"""A launch of the link scan. It goes on without any node that hangs."""

from hopmark.plan.slots import Slot
from hopmark.run.harness import HarnessLaunch, Output
from hopmark.run.launch import LEFT_OUT
from hopmark.scan.routes import Pair, Routes
from hopmark.scan.scanner import Scanner
from hopmark.scan.schedule import Round
from hopmark.store.columns import FAILED, MISSING, OK
from hopmark.store.records import Result
from hopmark.store.scans import Finding

_MOST_RESTARTS = 8


class ScanLaunch(HarnessLaunch):
    _trouble = "too few nodes are left to make a pair"

    def start(self, points: list[int]) -> None:
        index, allocation = points[0], self.setting.allocation
        axes, (slots,) = self.part.points[index], self.resolved[self.placement(index)]
        routes = Routes(allocation.topology, int(axes.get("nic", 0)), allocation.simulated)
        scanner = Scanner([slot.node for slot in slots], routes, int(axes["all_pairs_up_to"]))
        scan, metrics = scanner.run(lambda rounds: self._measure(index, rounds), self._absent)
        status, reason = OK, ""
        if scan.pairs_left_out or not metrics:  # What it did find is kept all the same.
            status, reason = (MISSING, LEFT_OUT) if self.is_late() else (FAILED, self._trouble)
        self.results[index] = Result(
            point=index,
            axes=axes,
            status=status,
            reason=reason,
            groups=self.groups(index),
            checked=self.part.timing.check,
            metrics=metrics,
            scan=scan,
        )

    def _absent(self) -> list[Finding]:
        causes = self.setting.allocation.absent | self.setting.lost
        return [Finding(parts=[("node", n)], cause=cause, nodes=[n]) for n, cause in causes.items()]

    def _measure(self, index: int, rounds: list[Round]) -> list[dict[Pair, float]]:
        found: list[dict[Pair, float]] = []
        for _ in range(_MOST_RESTARTS):
            kept = (
                [p for p in pairs if self.setting.lost.keys().isdisjoint(p)] for pairs in rounds
            )
            if not (rounds := list(filter(None, kept))) or self.is_late():
                break
            output = self._start(index, rounds)
            if output.misplaced:
                self._trouble = output.misplaced
                break
            for number, message in sorted(output.points.items()):
                result = self.result(index, message, [[]] * len(rounds[number]))
                if result.status != OK:
                    break
                size = int(result.axes["size_bytes"])
                rates = (size / times.median_s for times in result.times)
                found.append(dict(zip(rounds[number], rates, strict=True)))
                rounds[number] = []
            if (rounds := list(filter(None, rounds))) and not self._drop_culprits(
                index, rounds[0], output
            ):
                break
        return found

    def _start(self, index: int, rounds: list[Round]) -> Output:
        groups = ([(Slot(a, 0), Slot(b, 0)) for a, b in pairs] for pairs in rounds)
        return self.run(index, {number: (index, list(g)) for number, g in enumerate(groups)})

    def _drop_culprits(self, index: int, pairs: Round, output: Output) -> bool:
        """Those that missed the roll call; or else, by halving, the pair that spoils its round."""
        self._trouble = output.error or self.ending(output.status)
        if output.silent:
            self.setting.lost.update(dict.fromkeys(output.silent, "hung, and did not answer"))
            return True

        def works(some: Round) -> bool:
            said = self._start(index, [some]).points.get(0)
            return bool(said and not said["corrupt_ranks"])

        others_work = False
        while len(pairs) > 1 and not self.is_late():
            first, second = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
            if works(first):
                pairs, others_work = second, True
            else:
                pairs, others_work = first, others_work or works(second)
        if self.is_late() or works(pairs):
            return not self.is_late()
        if others_work:
            ((a, b),) = pairs
            cause = "hung, failed or lost data with {}; the data cannot tell which is at fault"
            self.setting.lost.update({a: cause.format(b), b: cause.format(a)})
        return others_work
