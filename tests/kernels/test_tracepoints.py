# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The names probe for kernels that allow only tracepoints, on this machine's own kernel."""

import os
from collections import Counter

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.open import open_input
from seekscope.sources.record.session import recording
from tests.support.guests import launcher
from tests.support.scenes import ODD_NAME

pytestmark = [pytest.mark.live, pytest.mark.extended]


@pytest.mark.parametrize("tracer", ["bcc", "stock", "trixie", "sid"])
def test_xfs_misses_are_exact_with_every_tracer(tracer, tmp_path, monkeypatch, cli):
    options = RecordOptions(probes=("names",), backend="bcc" if tracer == "bcc" else "bpftrace")
    if tracer in ("trixie", "sid"):
        monkeypatch.setenv("PATH", str(launcher(tracer)), prepend=os.pathsep)
    present = [b"file%d" % n for n in range(211)]
    absent = [b"missing%d" % n for n in range(206)] + [ODD_NAME[:n] for n in (32, 33, 64, 191, 255)]
    output = tmp_path / "names.seek"
    with scratch_filesystem("xfs", 320 << 20) as scratch:
        for name in present:
            (scratch.path / name.decode()).touch()
        scratch.remount()
        with recording(scratch.path, output, options):
            for name in (present + absent) * 2:
                os.path.exists(os.path.join(bytes(scratch.path), name))
    with open_input(output) as capture:
        assert Counter(capture.table("names")["name"]) == Counter(present + absent)
    document = cli("report", output, "--json").json
    assert document["names"]["misses"] == 422
    assert document["names"]["hits"] == (None if "names.hits" in document["not_recorded"] else 211)
