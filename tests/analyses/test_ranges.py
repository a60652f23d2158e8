# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from seekscope.analyses.ranges import changes_around, nearest_changes

SMALL = st.integers(0, 40)


@given(
    st.lists(st.tuples(SMALL, SMALL, SMALL), min_size=1, max_size=30),
    st.lists(st.tuples(SMALL, st.integers(-1, 90)), min_size=1, max_size=60),
)
def test_changes_agree_with_a_plain_search(changes, requests):
    changes.sort()
    table = pl.DataFrame(changes, ["time", "offset", "length"], orient="row").with_row_index()
    times, offsets = np.array(requests).T
    last, following = changes_around(table, offsets, pl.Series(times))
    nearest = nearest_changes(table, offsets, pl.Series(times))
    for at, (time, offset) in enumerate(requests):
        holding = [
            (row, when) for row, (when, low, n) in enumerate(changes) if low <= offset < low + n
        ]
        assert last["index"][at] == max(
            (row for row, when in holding if when <= time), default=None
        )
        assert following["index"][at] == min(
            (row for row, when in holding if when >= time), default=None
        )
        if holding:
            assert abs(nearest["time"][at] - time) == min(abs(when - time) for _, when in holding)
        else:
            assert nearest["time"][at] is None
