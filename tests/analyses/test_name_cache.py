# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name-cache figures, on synthetic tables whose answers can be counted by hand."""

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names
from seekscope.capture import writer
from seekscope.capture.manifest import FileSystemInfo, Manifest
from seekscope.capture.schema import frame
from seekscope.findings.diagnose import diagnose
from seekscope.render.terminal import print_blocks
from seekscope.report.sections import name_cache as names_section

SECOND = 1_000_000_000


def miss(parent, name, ino=9, **others):
    return {"time": 0, "parent": parent, "name": name, "ino": ino, "latency": 1000, **others}


def count(name, value, time=SECOND, **others):
    return {"time": time, "name": f"names.{name}", "value": value, **others}


def assess(misses=(), counters=(), not_recorded=None, **tables):
    def produce(capture):
        for table, rows in {"names": misses, "counters": counters, **tables}.items():
            columns = {key for row in rows for key in row}
            capture.add(table, frame(table, {key: [r.get(key) for r in rows] for key in columns}))
        return Manifest(
            source="record",
            start=0,
            end=10 * SECOND,
            path="/m/tree",
            probes=["names"],
            not_recorded=not_recorded or {},
            filesystem=FileSystemInfo(type="ext4", mount_point="/m"),
        )

    return Assessment(writer.temporary_capture(produce, "test"))


def figures(*arguments, **settings):
    return analyse_names(assess(*arguments, **settings))


@pytest.mark.parametrize("part_rows", [2, 1000])
def test_first_repeated_and_dotdot_misses_are_apart(part_rows, monkeypatch):
    monkeypatch.setattr(writer, "PART_ROWS", part_rows)
    names = figures([miss(2, b"a"), miss(3, b"a"), miss(2, b".."), miss(2, b"gone", 0)] * 3)
    assert (names.first_misses, names.repeated_misses, names.dotdot_misses) == (3, 6, 3)
    assert (names.misses, names.absent_misses) == (12, 3)
    assert names.repeated_seconds == pytest.approx(6e-6)


def test_a_new_phase_or_a_name_created_since_is_no_repeat():
    rows = [miss(2, b"a", 0), miss(2, b"a", time=1), miss(2, b"a", time=6), miss(2, b"a", time=7)]
    assert figures(rows, marks=[{"time": 5, "label": "read"}]).repeated_misses == 1


def test_nothing_recorded_is_zero_and_what_cannot_be_recorded_is_none():
    quiet = figures()
    assert (quiet.hits, quiet.misses, quiet.hit_rate, quiet.timeline) == (0, 0, None, [])
    lacks = {"names.hits": "why", "names.negative_hits": "why"}
    blind = figures([miss(2, b"a", None, latency=None)], not_recorded=lacks)
    assert blind.misses == 1
    assert {blind.hits, blind.hit_rate, blind.absent_misses, blind.miss_seconds} == {None}
    assert {blind.parents[0].hits, blind.timeline[0].hits, blind.names[0].seconds} == {None}


def test_a_cut_recording_has_totals_but_no_hits_by_directory():
    names = figures([miss(2, b"a")], [count("hits", 5)])
    assert (names.hits, names.parents[0].hits) == (5, None)


def test_the_hit_rate_follows_the_probes_timer():
    tick = SECOND * 7 // 10
    names = figures(
        [miss(2, b"a", time=tick - 1), *[miss(2, b"b", time=tick + 2 * SECOND - 1)] * 3],
        [count("hits", 9, tick), count("negative_hits", 1, tick + 2 * SECOND + 1000)],
    )
    rates = [(interval.end_seconds, interval.hit_rate) for interval in names.timeline]
    assert rates == [(0.7, 0.9), (1.7, None), (2.7, 0.25)]


def test_a_long_recording_has_a_short_timeline_with_every_miss():
    names = figures([miss(2, b"a", time=hour * 3600 * SECOND) for hour in range(1000)])
    assert len(names.timeline) <= 48
    assert sum(interval.misses for interval in names.timeline) == 1000


def test_paths_come_from_a_scan_or_from_earlier_misses():
    rows = [
        miss(2, b"usr", 10, parent_name=b"/"),
        miss(10, b"lib", 11),
        miss(11, b"..", 10),
        miss(20, b"x", parent_name=b"warm"),
        miss(30, b"x"),
        miss(41, b"x"),
        miss((1 << 64) - 2, b"x"),
    ]
    files = [{"name": b"", "ino": 40}, {"parent": 0, "name": b"scanned", "ino": 41}]
    assert {parent.path for parent in figures(rows, files=files).parents} == {
        *("/m", "/m/usr", "/m/usr/lib", ".../warm", "(inode 30)", "/m/tree/scanned"),
        f"(inode {(1 << 64) - 2})",
    }


def test_directories_that_name_each_other_as_parent_end():
    assert figures([miss(2, b"a", 3), miss(3, b"b", 2)]).parents[0].path.startswith(".../")


def test_odd_names_stay_text(capsys):
    odd = b"\xff\n\x1b[red]"
    rows = [miss(2, odd, comm=odd, parent_name=odd), miss(None, None, None)]
    print_blocks([names_section.section(assess(rows))])
    assert capsys.readouterr().out.count(r"\xff\x0a\x1b[red]") == 4


def test_making_files_is_neither_thrash_nor_a_search():
    rows = [miss(2, b"%d" % n, ino, latency=SECOND // 1000) for ino in (0, 9) for n in range(5000)]
    hits = [count("negative_hits", 5000), count("negative_hits_by_parent", 5000, key=2)]
    assert diagnose(assess(rows, hits)) == []
