# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""UFS on gmirror and gstripe, against iostat and the inode that the kernel gives each request."""

import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import Labeller
from seekscope.analyses.io import analyse_io
from seekscope.sources.open import open_input
from tests.support.phases import phase

ARRAYS = pytest.mark.parametrize("scenario", ["gmirror", "gstripe"])


@ARRAYS
def test_each_members_reads_equal_iostat(results, scenario):
    before, after = (
        [line.split() for line in (results(scenario) / name).read_text().splitlines()[2:]]
        for name in ("before", "after")
    )
    counted = {
        new[0]: float(new[1]) - float(old[1]) for old, new in zip(before, after, strict=True)
    }
    io = phase(results(scenario), "read").of(analyse_io)
    assert {disk.name: disk.reads for disk in io.devices} == counted
    assert len(counted) == 2


@ARRAYS
def test_a_requests_address_leads_to_the_file_that_the_kernel_names(results, scenario):
    with open_input(results(scenario) / "trace.spool") as capture:
        labeller = Labeller(Assessment(capture))
        reads = capture.table("io").filter(pl.col("ino") > 2, op="read")
    by_address = labeller.label(reads.with_columns(ino=None))["file"]
    assert by_address.to_list() == labeller.owners.identify(reads["ino"], reads["time"]).to_list()
    assert by_address.n_unique() > 200


def test_a_mirrors_writes_are_not_added_up(results):
    io = phase(results("gmirror"), "write").of(analyse_io)
    assert io.modelled_seconds == pytest.approx(io.devices[0].modelled_seconds, rel=0.25)
