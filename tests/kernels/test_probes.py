# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Every Linux probe on real kernels, against workloads of known size and the kernel's counters.

Each pair of kernel and tracer boots once, and plays all of its scenes.
"""

import re
import shlex
from collections import Counter

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.base.directories import probe_directory
from seekscope.remedies import keep_names, nfs_caching
from seekscope.report.document import report_document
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
    "disk_scene ext4 ext4 io,alloc,names",
    "disk_scene xfs xfs alloc,names",
    "kprobe_scene",
    "serve_nfs",
    "nfs_scene nfs vers=4.2,lookupcache=none 1ms",
    f"remount_scene caching vers=4.2,lookupcache=none {printed('nfs-nolookups', 'nfs-caching')}",
    f"remount_scene nocto vers=3 {printed('nfs-default', 'nfs-nocto')}",
    f"sh -ec {printed('bad-habits', 'cache-pressure')}; sysctl -n vm.vfs_cache_pressure >pressure",
]
# Each recording takes a minute under emulation, so these are played only with --all.
EXTENDED_SCENES = [
    "disk_scene btrfs btrfs alloc",
    "casefold_scene casefold",
    "overlay_scene overlay",
    "summary_scene",
    "tier_scene tracepoints xfs d_splice_alias",
]
BCC_SCENES = [
    "backend=bcc",
    *(f"disk_scene {fs} {fs} io,alloc,names" for fs in ("ext4", "xfs", "btrfs")),
    "casefold_scene casefold",
    "overlay_scene overlay",
    "summary_scene",
    "tier_scene inlined ext4 handle_dots",
    "tier_scene tracepoints xfs d_splice_alias",
    "serve_nfs",
    "nfs_scene nfs vers=4.2,lookupcache=none 1ms",
]
RELEASES = ["stock", "trixie", "sid"]


def extended(value):
    return pytest.param(value, marks=pytest.mark.extended)


SUITES = ["stock", *map(extended, RELEASES[1:])]


@pytest.fixture
def play_once(pytestconfig, tmp_path_factory):
    def results_of(suite, backend="bpftrace"):
        kernel_tree(suite)
        use_bpftrace(suite)
        more = EXTENDED_SCENES if pytestconfig.getoption("--all") else []
        scenes = BCC_SCENES if backend == "bcc" else more + SCENES
        name = f"{suite}-{backend}"
        return made_once(tmp_path_factory, name, lambda where: play(scenes, where, suite, suite))

    return results_of


@pytest.fixture(params=SUITES)
def played(request, play_once):
    return play_once(request.param)


@pytest.fixture(params=[*SUITES, *(extended(f"{suite} bcc") for suite in RELEASES)])
def either(request, play_once):
    """The scenes that both back ends play."""
    return play_once(*request.param.split())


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


@pytest.mark.extended
def test_every_probe_ran(played):
    started = set(re.findall(r"[\w-]+\.bt", (played / "started").read_text()))
    on_zfs = {"alloc-zfs.bt", "arc.bt"}  # tests/zfs runs these.
    assert started == {path.name for path in probe_directory().glob("linux/*.bt")} - on_zfs


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_names_looked_up_twice_miss_once_and_hit_once(either, fs):
    names = report(either, fs)["names"]
    [cold] = [parent for parent in names["parents"] if parent["path"] == "/m/cold"]
    assert (cold["misses"], cold["hits"], cold["negative_hits"]) == (422, 211, 211)
    assert cold_names(either, fs) == EACH_ONCE
    assert (names["negative_hits"], names["dotdot_steps"], names["dotdot_misses"]) == (211, 7, 0)
    assert names["repeated_misses"] == 0
    assert names["miss_seconds"] > 0
    assert names["processes"][0]["name"] == "sh"


@pytest.mark.parametrize("scene", ["kprobe", extended("tracepoints")])
def test_the_lower_tiers_have_exact_misses_and_say_why_they_have_no_hits(played, scene):
    document = report(played, scene)
    assert cold_names(played, scene) == EACH_ONCE
    assert (document["names"]["hits"], document["names"]["negative_hits"]) == (None, None)
    reason = {"kprobe": "lookup_fast cannot be traced", "tracepoints": "no tracepoint sees a hit"}[
        scene
    ]
    assert reason in document["not_recorded"]["names.hits"]


@pytest.mark.parametrize("scene", ["ext4", extended("tracepoints")])
def test_an_odd_name_survives(either, scene):
    assert missed_names(either, scene)[ODD_NAME] == 1


@pytest.mark.extended
def test_a_miss_whose_answer_is_not_cached_counts_each_time(either):
    assert missed_names(either, "casefold")[b"missing"] == 211
    assert report(either, "casefold")["names"]["absent_misses"] >= 211


@pytest.mark.extended
def test_an_overlay_has_its_layers_misses_and_no_hits(either):
    document = report(either, "overlay")
    assert cold_names(either, "overlay") == {b"file%d" % n: 1 for n in range(1, 212)}
    assert (document["names"]["hits"], document["names"]["dotdot_steps"]) == (None, None)
    assert "overlay" in document["not_recorded"]["names.hits"]


@pytest.mark.extended
def test_an_inlined_function_costs_bcc_only_its_own_count(play_once):
    names = report(play_once("stock", "bcc"), "inlined")["names"]
    assert (names["negative_hits"], names["dotdot_steps"]) == (211, None)


def test_each_name_that_nfs_lacks_or_has_is_missed(either):
    # Each header is opened once. It is looked for in vain seven times, as nothing is cached.
    names = missed_names(either, "nfs")
    assert [names[b"%d.h" % n] for n in range(1, 20)] == [8] * 19


@pytest.mark.parametrize("scene", ["ext4", extended("summary")])
def test_reads_equal_the_disks_own_counter(either, scene):
    before, after = (
        int((either / f"{scene}.{t}").read_text().split()[0]) for t in ("before", "after")
    )
    assert report(either, scene)["io"]["reads"] == after - before > 0


@pytest.mark.parametrize("fs", ["ext4", "xfs", extended("btrfs")])
def test_allocations_equal_the_workloads(either, fs):
    alloc = report(either, fs)["alloc"]
    assert alloc["inodes"] == 3 + 37
    assert 37 * 8192 <= alloc["bytes"] <= 37 * 8192 + 3 * 4096
    assert alloc["freed_inodes"] == (None if fs == "btrfs" else 0)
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
