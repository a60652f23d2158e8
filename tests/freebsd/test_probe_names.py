# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Every probe that a D program names is in a real kernel's `dtrace -l`."""

import fnmatch
import re

import pytest

from seekscope.base.directories import probe_directory
from tests.support.needs import shared

PROGRAMS = sorted(probe_directory().glob("freebsd/*.d"))


def unlisted(program, listing):
    code = re.sub(r'/\*.*?\*/|"[^"\n]*"', "", program.read_text(), flags=re.DOTALL)
    named = set(re.findall(r"\b(?!profile)[a-z]+:\w*:\w*:[\w-]+", code))
    assert named
    rows = [line.split() for line in listing.read_text().splitlines()]
    # A probe with no function has a column less.
    listed = [":".join([*row[1:3], "".join(row[3:-1]), row[-1]]) for row in rows if len(row) > 3]
    patterns = {name: ":".join(part or "*" for part in name.split(":")) for name in named}
    return {name for name, pattern in patterns.items() if not fnmatch.filter(listed, pattern)}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_probes_exist(results, program):
    assert unlisted(program, results("probes") / "listing") == set()


def test_probes_exist_on_13():
    listing = shared("freebsd/captures/13.2/misc/dtrace-l.txt")
    programs = [each for each in PROGRAMS if "filesystems: zfs" not in each.read_text()]
    missing = set().union(*(unlisted(program, listing) for program in programs))
    # That listing has fbt probes only for the file systems and the name cache.
    assert {name.split(":")[2] for name in missing} == {"allocbuf", "newnfs_request"}
