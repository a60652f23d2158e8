# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From the agent's reasons to the verdicts and remedies of `doctor`."""

import json

import pytest

from seekscope.capture.manifest import FileSystemInfo
from seekscope.doctor.host import Check, build_checkup
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.spool.facts import Omission
from tests.support.layouts import as_nobody
from tests.support.live_tables import live_manifest

NO_BCC = Omission("bcc is not installed", remedy="Install python3-bpfcc")


def checks(**omissions):
    manifest = live_manifest(settings={"backend.bpftrace": "bpftrace 0.17.0"})
    checkup = build_checkup(manifest, {"backend.bcc": NO_BCC, **omissions}, attached=True, tools=[])
    return {check.name: check for check in checkup.tracers + checkup.probes}


def test_a_missing_tracer_comes_with_its_remedy():
    found = checks()
    assert found["bcc"] == Check("bcc", "missing", "bcc is not installed", "Install python3-bpfcc")
    assert found["bpftrace"] == Check("bpftrace", "ok", "bpftrace 0.17.0")


def test_each_probe_gets_the_remedy_for_its_tracers_message():
    gaps = {
        "alloc": Omission("the kernel has no tracepoint xfs:xfs_create"),
        "names.hits": Omission("the kernel refuses function probes"),
        "nfs": Omission("it does not apply to xfs", "not-applicable"),
    }
    found = checks(**gaps)
    statuses = [found[probe].status for probe in ("io", "alloc", "names", "nfs")]
    assert statuses == ["ok", "missing", "partial", "not-applicable"]
    assert found["alloc"].remedy == "Load its module: modprobe xfs"
    assert "hits" in found["names"].detail
    assert "CONFIG_KPROBES" in found["names"].remedy


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        ("ext4", "ok", "needs no root and no tracer"),
        ("zfs", "ok", "needs root and zdb"),
        ("tmpfs", "not-applicable", "in memory"),
    ],
)
def test_the_layout_says_what_a_scan_needs(kind, status, words):
    manifest = live_manifest(filesystem=FileSystemInfo(type=kind))
    layout = build_checkup(manifest, {}, attached=True, tools=[]).probes[0]
    assert layout.status == status
    assert words in layout.detail


@pytest.mark.live
def test_without_root_only_the_layout_can_be_read():
    with scratch_filesystem(size=64 << 20) as scratch:
        scratch.path.parent.chmod(0o755)
        document = json.loads(as_nobody("doctor", scratch.path, "--json").stdout)
    found = {check["name"]: Check(**check) for check in document["probes"]}
    assert found["layout"].status == "ok"
    assert found["io"] == Check("io", "missing", "tracing needs root", "Run it with sudo or doas")
