# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cutting a scenario's recording at its marks."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.capture.reader import Capture
from seekscope.sources.open import open_input


def phase(results, name):
    """The part of the recording from a mark to the next."""
    with open_input(results / "trace.spool") as capture:
        marks = capture.table("marks")
        start, end = marks["time"].slice(marks["label"].index_of(name), 2)
        inside = pl.col("time").is_between(start, end)
        tables = {each: capture.table(each).filter(inside) for each in capture.tables}
        return Assessment.on_disk(Capture.from_tables(capture.manifest, tables), "hdd", None)
