import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from hopmark.topology.graph import UnavailableError
from hopmark.topology.torus import Torus

grids = st.builds(
    Torus,
    st.lists(st.integers(1, 5), min_size=1, max_size=3).map(
        lambda e: dict(zip("xyz", e, strict=False))
    ),
    st.integers(1, 2),
    st.booleans(),
)


def distances(topology):
    joined = np.zeros((topology.router_count,) * 2)
    for channel in topology.channels():
        joined[channel.source, channel.destination] = 1
    return csgraph.shortest_path(joined)


@given(grids)
def test_hops_are_the_shortest_paths_over_the_channels(torus):
    routers = range(torus.router_count)
    counted = [[torus.router_hops(a, b) for b in routers] for a in routers]
    assert (distances(torus) == counted).all()


@given(grids, st.integers(0, 6), st.integers(0, 124))
def test_the_routers_at_a_distance_are_all_that_are_so_far(torus, hops, router):
    router %= torus.router_count
    expected = set(np.flatnonzero(distances(torus)[router] == hops))
    try:
        assert set(torus.routers_at(router, hops, None)) == expected
    except UnavailableError:
        assert not expected


def test_a_step_along_a_dimension_changes_only_that_coordinate():
    torus = Torus({"x": 23, "y": 24, "z": 24}, 2, wrap=True)
    assert {torus.coordinates(r) for r in torus.routers_at(0, 5, "y")} == {(0, 5, 0), (0, 19, 0)}
    with pytest.raises(UnavailableError, match="longer than 11 hops"):
        next(torus.routers_at(0, 12, "x"))
