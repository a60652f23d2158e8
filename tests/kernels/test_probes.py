# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Every Linux probe on real kernels, against workloads of known size and the kernel's counters.

Each pair of kernel and bpftrace boots once, and plays all of its scenes.
"""

import re
import shlex
from collections import Counter

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.base.directories import probe_directory
from seekscope.remedies import keep_names, nfs_caching
from seekscope.report.report import report_document
from seekscope.sources.open import open_input
from tests.support.guests import kernel_tree, made_once, use_bpftrace
from tests.support.needs import FIXTURES
from tests.support.scenes import ODD_NAME, calls_counted, play

pytestmark = [pytest.mark.guest, pytest.mark.timeout(3600)]


def printed(recording, name):
    """The command of a fix for one of the saved recordings, quoted as one word."""
    with open_input(FIXTURES / f"lookups/{recording}.spool.xz") as capture:
        remedies = (module.offer(Assessment(capture)) for module in (nfs_caching, keep_names))
        (command,) = [remedy.fix().command for remedy in remedies if remedy and remedy.id == name]
    return shlex.quote(command)


SCENES = [
    "disk_scene ext4 io,alloc,names",
    "disk_scene xfs alloc,names",
    "disk_scene btrfs alloc",
    "summary_scene",
    "tier_scene kprobe ext4 iterate_dir",
    "tier_scene tracepoints xfs d_splice_alias",
    "serve_nfs",
    "nfs_scene nfs vers=4.2,lookupcache=none 1ms",
    f"remount_scene caching vers=4.2,lookupcache=none {printed('nfs-nolookups', 'nfs-caching')}",
    f"remount_scene nocto vers=3 {printed('nfs-default', 'nfs-nocto')}",
    f"sh -ec {printed('bad-habits', 'cache-pressure')}; sysctl -n vm.vfs_cache_pressure >pressure",
]
SUITES = ["stock", *(pytest.param(s, marks=pytest.mark.extended) for s in ("trixie", "sid"))]


@pytest.fixture(params=SUITES)
def played(request, tmp_path_factory):
    suite = request.param
    kernel_tree(suite)
    use_bpftrace(suite)
    return made_once(tmp_path_factory, suite, lambda where: play(SCENES, where, suite, suite))


def report(played, scene):
    with open_input(played / f"{scene}.spool") as capture:
        assert (capture.manifest.lost_events, capture.manifest.skipped) == (0, {})
        return report_document(Assessment(capture))


def missed_names(played, scene):
    with open_input(played / f"{scene}.spool") as capture:
        return Counter(capture.table("names")["name"])


def cold_names(played, scene):
    names = missed_names(played, scene).items()
    return {name: n for name, n in names if name.startswith((b"file", b"missing"))}


EACH_ONCE = {b"%s%d" % (stem, n): 1 for stem in (b"file", b"missing") for n in range(1, 212)}


def test_every_probe_ran(played):
    started = set(re.findall(r"[\w-]+\.bt", (played / "started").read_text()))
    assert started == {path.name for path in probe_directory().glob("linux/*.bt")}


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_names_looked_up_twice_miss_once_and_hit_once(played, fs):
    names = report(played, fs)["names"]
    [cold] = [parent for parent in names["parents"] if parent["path"] == "/m/cold"]
    assert (cold["misses"], cold["hits"], cold["negative_hits"]) == (422, 211, 211)
    assert cold_names(played, fs) == EACH_ONCE
    assert (names["negative_hits"], names["dotdot_steps"], names["dotdot_misses"]) == (211, 7, 0)
    assert names["repeated_misses"] == 0
    assert names["miss_seconds"] > 0
    assert names["processes"][0]["name"] == "sh"


@pytest.mark.parametrize("scene", ["kprobe", "tracepoints"])
def test_the_lower_tiers_have_exact_misses_and_say_why_they_have_no_hits(played, scene):
    document = report(played, scene)
    assert cold_names(played, scene) == EACH_ONCE
    assert (document["names"]["hits"], document["names"]["negative_hits"]) == (None, None)
    reason = {"kprobe": "function iterate_dir", "tracepoints": "no tracepoint sees a hit"}[scene]
    assert reason in document["not_recorded"]["names.hits"]


@pytest.mark.parametrize(("scene", "kept"), [("ext4", 255), ("tracepoints", 255), ("kprobe", 64)])
def test_an_odd_name_survives(played, scene, kept):
    assert missed_names(played, scene)[ODD_NAME[:kept]] == 1


@pytest.mark.parametrize("scene", ["ext4", "summary"])
def test_reads_equal_the_disks_own_counter(played, scene):
    before, after = (
        int((played / f"{scene}.{t}").read_text().split()[0]) for t in ("before", "after")
    )
    assert report(played, scene)["io"]["reads"] == after - before > 0


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_allocations_equal_the_workloads(played, fs):
    alloc = report(played, fs)["alloc"]
    assert alloc["inodes"] == 3 + 37
    assert 37 * 8192 <= alloc["bytes"] <= 37 * 8192 + 3 * 4096
    assert alloc["dirs"] in ((3, None) if fs == "btrfs" else (3,))


def test_nfs_calls_equal_mountstats(played):
    document = report(played, "nfs")
    calls = {kind["name"]: kind["calls"] for kind in document["nfs"]["operations"]}
    assert calls == calls_counted(played, "nfs")
    assert {process["name"] for process in document["nfs"]["processes"]} == {"sh", "ls"}
    assert document["nfs"]["round_trip_seconds"] >= 0.002
    assert document["io"] is None


def test_the_commands_that_change_the_whole_machine_work_as_printed(played):
    def options(scene):
        return {*(played / f"{scene}.options").read_text().strip().split(",")}

    assert "vers=4.2" in options("caching")
    assert "lookupcache=none" not in options("caching")
    assert {"vers=3", "nocto", "acregmin=600"} <= options("nocto")
    assert (played / "pressure").read_text() == "50\n"
