# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from seekscope.base.errors import SeekscopeError
from seekscope.base.shelf import Shelf

SCHEMA = {"number": pl.Int64, "name": pl.Binary, "op": pl.Enum(["a", "b"]), "seconds": pl.Float64}
EDGES = [0, 1, -1, 65535, 65536, (1 << 32) - 1, 1 << 32, -(1 << 63), (1 << 63) - 1]
ROW = st.tuples(
    st.sampled_from([None, *EDGES]),
    st.sampled_from([None, b"", b"\xff" * 20]),
    st.sampled_from([None, "a", "b"]),
    st.sampled_from([None, 0.1, 2.0]),
)


@given(st.lists(st.lists(ROW, max_size=4), max_size=4), st.sampled_from([0, 100, 1 << 20]))
def test_parts_come_back_as_they_were(parts, room):
    shelf = Shelf(room)
    frames = [pl.DataFrame(rows, SCHEMA, orient="row") for rows in parts]
    for rows, fetch in [(rows, shelf.put(rows)) for rows in frames]:
        assert_frame_equal(fetch(SCHEMA), rows)
        assert_frame_equal(fetch(["op", "absent"]), rows.select("op"))
        assert fetch(["absent"]).height == rows.height


def test_a_missing_tmpdir_is_named_only_once_memory_is_full(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "gone"))
    shelf, rows = Shelf(16), pl.DataFrame({"number": [1, 2]})
    shelf.put(rows)
    with pytest.raises(SeekscopeError, match="gone"):
        shelf.put(rows)
