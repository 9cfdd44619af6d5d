"""A machine file from measurements. docs/twins.md gives the method."""

from typing import Any

import numpy as np
import pandas as pd

from hopmark.core.errors import UndecidedError
from hopmark.core.units import format_setting, format_size
from hopmark.spec.machine import ASSUMED, FITTED
from hopmark.topology.graph import Topology
from hopmark.twin.pieces import Array, Line, largest_jump, pieces

_MEASURED = f"{FITTED}measurements"
_LEAST_SIZES = 3
_EAGER_LIMITS = (256, 2**20)
_USUAL_EAGER_LIMIT = 16 * 2**10
_USUAL_HOP_S = 1e-7
_LONG_BYTES = 2**16
_A_REAL_LOSS = 0.9
_PLACES = {"within_node": "within a node", "between_nodes": "between nodes"}


class Twin:
    """`points` come from `evidence`."""

    def __init__(self, points: pd.DataFrame, topology: Topology) -> None:
        self._points, self._topology = points, topology
        self.undetermined: dict[str, str] = {}
        """By key of the machine file: what would determine it."""
        single = points[(points["pair_count"] == 1) & points["paths"].isna()]
        self._between = between = single[~single["within"]]
        self._hop_s = _hop_latency(between)
        self._near = _nearest_hops(between, topology)
        nearest = between[between["hops"].isna() | (between["hops"] == self._near)]
        self._lines = {
            "within_node": self._fit("within_node", single[single["within"]], 0),
            "between_nodes": self._fit("between_nodes", nearest, self._near * (self._hop_s or 0)),
        }
        if not any(self._lines.values()):
            raise UndecidedError(
                f"a twin needs ping-pong times at {_LEAST_SIZES} sizes or more, from the study "
                "pingpong, osu_latency, IMB's PingPong or NetPIPE. There are none."
            )

    def _fit(self, key: str, points: pd.DataFrame, hops_s: float) -> dict[int, list[Line]]:
        lone = _curve(points, "latency")
        if len(lone) < _LEAST_SIZES:
            self.undetermined[f"mpi.{key}"] = f"ping-pong times {_PLACES[key]}"
            return {}
        sizes = lone.index.to_numpy(dtype=float)
        if sizes[-1] < _LONG_BYTES:
            self.undetermined[f"mpi.{key}: long messages"] = "sizes of 64 KiB and more"
        lone_s = np.maximum(lone.to_numpy() - hops_s, lone.to_numpy() / 10)
        streams = points[
            points["window"] == points.loc[points["benchmark"] == "bandwidth", "window"].max()
        ]
        rates = _curve(streams, "bandwidth")
        if len(rates) < _LEAST_SIZES or (window := streams["window"].iloc[0]) < 2:
            self.undetermined[f"mpi.{key}: overhead and stream_rate"] = (
                "rates of a window of messages"
            )
            return pieces(sizes, [lone_s, lone_s - 0.75 * lone_s.min()])
        each_s = _resampled(
            rates.index.to_numpy(dtype=float) / rates.to_numpy(),
            rates.index.to_numpy(dtype=float),
            sizes,
        )
        # A window takes one whole message, a gap for each further one, and the reply.
        gap_s = (window * each_s - lone.to_numpy() - lone.iloc[0]) / (window - 1)
        return pieces(sizes, [lone_s, np.clip(gap_s, each_s / 10, None)])

    def _given(self, key: str, value: object, wanted: str = "") -> dict[str, Any]:
        """With `wanted`, the data did not determine it."""
        if not wanted:
            return {"value": value, "source": _MEASURED}
        self.undetermined[key] = wanted
        return {"value": value, "source": ASSUMED, "note": f"To fit it, add {wanted}."}

    def machine(self, cores: int | None) -> dict[str, Any]:
        """All but the title and the topology."""
        either = self._lines["between_nodes"] or self._lines["within_node"]
        protocols = {key: _protocols(lines or either) for key, lines in self._lines.items()}
        within, between = (
            list((lines or either).values())[-1][1].bytes_per_s for lines in self._lines.values()
        )
        least_s = [
            next(iter((lines or either).values()))[0].at(0) for lines in self._lines.values()
        ]
        least_s = [max(seconds, 1e-8) for seconds in least_s]
        eager = largest_jump(either, *_EAGER_LIMITS)
        sharing = [self._gain(within=True), self._gain(within=False)]
        injection = between * (sharing[1] or 1)

        def of_place(key: str, value: object) -> dict[str, Any]:
            if self._lines[key]:
                return {"value": value, "source": _MEASURED}
            return {"value": value, "source": ASSUMED, "note": "As in the other place."}

        return {
            "node": {
                "cores": {"value": cores, "source": ASSUMED}
                if cores
                else self._given("node.cores", 2, "--ranks-per-node"),
                "injection_rate": self._given(
                    "node.injection_rate",
                    _rate(injection),
                    "" if sharing[1] else "several pairs at once between two nodes",
                ),
                "memory_rate": self._given(
                    "node.memory_rate",
                    _rate(within * (sharing[0] or 2)),
                    "" if sharing[0] else "bidirectional rates, or several pairs, within a node",
                ),
                "memory_latency": of_place("within_node", _time(least_s[0])),
                "copy_rate": self._given(
                    "node.copy_rate", _rate(2 * within), "a figure by hand; messages do not show it"
                ),
            },
            "mpi": {
                "latency": of_place("between_nodes", _time(least_s[1])),
                "overhead": {
                    "value": "0 us",
                    "source": _MEASURED,
                    "note": "The protocols have it.",
                },
                "eager_limit": self._given(
                    "mpi.eager_limit",
                    format_size(eager or _USUAL_EAGER_LIMIT),
                    "" if eager else "more sizes; no step shows among these",
                ),
                **{key: of_place(key, found) for key, found in protocols.items()},
            },
            "network": self._network(injection),
        }

    def _network(self, injection: float) -> dict[str, Any]:
        if not (classes := self._topology.link_classes):
            return {"hop_latency": "0 us"}
        wanted = "ping-pong times at several hop counts" * (self._hop_s is None)
        # What the nearest pair's hops cost is in its protocols already.
        hop_s = _USUAL_HOP_S * (self._near == 0) if self._hop_s is None else self._hop_s
        rates = self._between[self._between["benchmark"] == "bandwidth"]
        by_hops = rates.groupby("hops")["median"].max()
        narrow = len(by_hops) > 1 and by_hops.iloc[1:].min() < _A_REAL_LOSS * by_hops.iloc[0]
        rate = _rate(by_hops.min() if narrow else injection)
        by_hand = "a figure by hand; one pair does not fill these links" * (not narrow)
        return {
            "hop_latency": self._given("network.hop_latency", _time(hop_s), wanted),
            "links": {
                c: {"rate": self._given(f"network.links.{c}.rate", rate, by_hand)} for c in classes
            },
        }

    def _gain(self, within: bool) -> float | None:
        """The most that long messages get of what their ranks share, over what one stream gets."""
        points = self._points[
            (self._points["within"] == within) & (self._points["size_bytes"] >= _LONG_BYTES)
        ]
        points = points[~(points["hops"] > self._near)]
        one = _curve(points[points["pair_count"] == 1], "bandwidth")
        many = points[
            (points["benchmark"] == "multipair")
            & (points["pair_count"] > 1)
            & points["paths"].isna()
        ]
        if within:
            many = pd.concat([many, points[points["benchmark"] == "bibandwidth"]])
        else:  # Only pairs on the same two nodes show a NIC's limit, which is for each direction.
            many = many[many["per_node"].isna() | (many["per_node"] == many["pair_count"])]
            both_ways = many["loop"].isin(["exchange", "bibandwidth"])
            many = many.assign(median=many["median"] / (1 + both_ways))
        gains = (many.groupby("size_bytes")["median"].max() / one).dropna()
        return max(float(gains.median()), 1) if len(gains) else None


def _curve(points: pd.DataFrame, benchmark: str) -> "pd.Series[float]":
    return (
        points[points["benchmark"] == benchmark]
        .groupby("size_bytes")["median"]
        .median()
        .astype(float)
    )


def _resampled(times: Array, sizes: Array, wanted: Array) -> Array:
    """Beyond the last size, its rate holds."""
    return np.asarray(np.interp(wanted, sizes, times) * np.maximum(wanted / sizes[-1], 1))


def _nearest_hops(between: pd.DataFrame, topology: Topology) -> int:
    """A log is taken to be of the machine's first two nodes."""
    if between["hops"].notna().any():
        return int(between["hops"].min())
    nodes = list(topology.routers_of)
    return topology.hops(nodes[0], nodes[:2][-1]) or 0


def _hop_latency(between: pd.DataFrame) -> float | None:
    times = between[(between["benchmark"] == "latency") & between["hops"].notna()]
    shortest = times[times["size_bytes"] == times["size_bytes"].min()]
    if shortest["hops"].nunique() < 2:
        return None
    return max(float(np.polyfit(shortest["hops"], shortest["median"], 1)[0]), 0)


def _time(seconds: float) -> str:
    return f"{seconds * 1e6:.4g} us"


def _rate(bytes_per_s: float) -> str:
    return format_setting(float(f"{bytes_per_s:.4g}"), "B/s")


def _protocols(found: dict[int, list[Line]]) -> list[dict[str, str]]:
    return [
        {
            "from": format_size(size),
            "latency": _time(lone.seconds),
            "rate": _rate(lone.bytes_per_s),
            "overhead": _time(gap.seconds),
            "stream_rate": _rate(gap.bytes_per_s),
        }
        for size, (lone, gap) in found.items()
    ]
