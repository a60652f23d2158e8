# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name lookups against a workload of known size, and NFS calls against nfsstat."""

import collections
import itertools

import polars as pl
import pytest

from seekscope.sources.open import open_input


def test_211_names_are_counted_exactly(results):
    with open_input(results("names") / "names.spool") as capture:
        misses = capture.table("names").filter(parent_name=b"include")
        counters = capture.table("counters")
    found = {b"here%d" % number for number in range(1, 212)}
    absent = {b"absent%d" % number for number in range(1, 212)}
    assert sorted(misses.filter(pl.col("ino") > 0)["name"]) == sorted(found)
    assert sorted(misses.filter(ino=0)["name"]) == sorted(absent)
    assert misses["latency"].min() > 0

    (directory,) = misses["parent"].unique()
    own = counters.filter(key=directory).select("name", "label", "value")
    assert sorted(own.rows()) == [
        ("names.hits_by_parent", None, 211),
        ("names.negative_hits_by_parent", b"include", 211),
    ]
    assert counters.filter(name="names.dotdot_steps")["value"].sum() == 53


def nfsstat(path):
    # Lines of headings, each followed by a line of counts.
    counts = collections.Counter()
    lines = [line.split() for line in path.read_text().replace("X Replies", "X").splitlines()]
    for headings, values in itertools.pairwise(lines):
        if len(headings) == len(values) and all(value.isdigit() for value in values):
            counts.update(dict(zip(headings, map(int, values), strict=True)))
    return counts


@pytest.mark.parametrize("version", [3, 4])
def test_nfs_calls_equal_nfsstat(results, version):
    directory = results(f"nfs{version}")
    counted = nfsstat(directory / "after") - nfsstat(directory / "before")
    with open_input(directory / "nfs.spool") as capture:
        calls = capture.table("rpcs")
        missed = set(capture.table("names")["name"])
    assert calls.height == counted["Requests"]
    for name in ("Getattr", "Lookup", "Access", "Read"):
        assert calls.filter(op=name.upper()).height == counted[name]
    assert (set(calls["version"]), counted["Read"]) == ({version}, 13)
    assert b"include" in missed
    assert any(option.startswith("acregmin=") for option in capture.manifest.filesystem.options)
