# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause

import os
import subprocess
import sys

import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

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


def test_a_full_disk_gives_one_error(tmp_path):
    program = """
import resource, polars
from seekscope.base.errors import SeekscopeError
from seekscope.base.shelf import Shelf
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    Shelf(0).put(polars.DataFrame({"number": [1, 2]}))
except SeekscopeError as error:
    print(error)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout.startswith(f"cannot write {tmp_path}: File too large")
    assert not done.stderr
