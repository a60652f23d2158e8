# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From the agent's reasons to the verdicts and remedies of `doctor`."""

from seekscope.doctor.host import Check, explain
from tests.support.live_tables import live_manifest

NO_BCC = "bcc is not installed. Install python3-bpfcc"


def checks(found, refusal=None):
    surveyed = live_manifest(
        settings={"backend.bpftrace": "bpftrace 0.17.0"}, not_recorded={"backend.bcc": NO_BCC}
    )
    checkup = explain(surveyed, found, refusal)
    return {check.name: check for check in checkup.tracers + checkup.probes}


def test_a_missing_tracer_comes_with_its_remedy():
    found = checks(live_manifest())
    assert found["bcc"] == Check("bcc", "missing", "bcc is not installed", "Install python3-bpfcc")
    assert found["bpftrace"] == Check("bpftrace", "ok", "bpftrace 0.17.0")


def test_what_attached_overrules_what_the_survey_expected():
    gaps = {
        "alloc": "the kernel has no tracepoint xfs:xfs_create",
        "names.hits": "the kernel refuses function probes",
        "nfs": "it does not apply to xfs",
    }
    found = checks(live_manifest(probes=["io", "names"], not_recorded=gaps))
    statuses = [found[probe].status for probe in ("io", "alloc", "names", "nfs")]
    assert statuses == ["ok", "missing", "partial", "not-applicable"]
    assert found["alloc"].remedy == "Load its module: modprobe xfs"
    assert "hits" in found["names"].detail
    assert "CONFIG_KPROBES" in found["names"].remedy


def test_without_root_only_the_layout_can_be_read():
    found = checks(live_manifest(), "tracing needs root. Run it with sudo or doas.")
    assert found["layout"].status == "ok"
    assert found["io"] == Check("io", "missing", "tracing needs root", "Run it with sudo or doas")
