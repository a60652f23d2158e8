# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Tracing a cold read of a scratch file system, to check what a scan predicts."""

import subprocess
import sys

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io, modelled_range
from seekscope.analyses.walk import walk_range, walk_seconds
from seekscope.capture.reader import open_capture
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from seekscope.sources.scan.scan import scan_tree

# tar does not read files when its output is /dev/null itself.
TAR = "tar -cf - {} | cat >/dev/null"
ORDERED = f"{sys.executable} -m seekscope order -0 {{}} | " + TAR.format(
    "--null --no-recursion -T -"
)


def traced(scratch, output, script, probes=("io",)):
    scratch.remount()
    options = RecordOptions(probes=probes, mode="full", scan=True)
    with recording(scratch.path, output, options=options, force=True):
        subprocess.run(["sh", "-ec", script], cwd=scratch.path, check=True)
    with open_capture(output) as capture:
        assert capture.manifest.lost_events == 0
        tables = {table: capture.table(table) for table in capture.tables}
        return Assessment.on_disk(capture.from_tables(capture.manifest, tables), "hdd", None)


def seconds(assessment, *columns):
    parts = assessment.requests.parts()
    return sum(part[column].sum() for part in parts for column in columns)


def compare(tmp_path, scratch, name, script=TAR):
    """Predicted over traced time, on hdd and at the slow end of its range, which has no cache."""
    trace = traced(scratch, tmp_path / "tar.seek", script.format(name))
    scan = Assessment(scan_tree(scratch.path / name))
    predicted = np.array([walk_seconds(scan), walk_range(scan)[1]])
    real = np.array([trace.of(analyse_io).modelled_seconds, modelled_range(trace)[1]])
    print(f"{scratch.fs} {name}: {predicted=} {real=} {predicted / real}")
    return predicted / real, trace
