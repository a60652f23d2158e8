# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import numpy as np
import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.walk import walk_seconds
from seekscope.base.errors import SeekscopeError
from seekscope.capture import writer
from seekscope.capture.counters import summary_counters
from seekscope.capture.manifest import Disk, Segment, Stripe
from seekscope.capture.reader import Capture, open_capture
from seekscope.heatmap import build
from seekscope.heatmap.axes import DISK_STRIDE
from seekscope.heatmap.build import build_heatmap
from seekscope.heatmap.grids import count_grids
from seekscope.heatmap.input import HeatmapOptions
from seekscope.heatmap.labels import bin_label, commonest_distance
from tests.support.patterns import (
    GIB,
    GROUP_BYTES,
    MILLISECOND,
    capture,
    manifest,
    requests,
    scattered,
    sequential,
    stride,
    tree_capture,
)


def heatmap(*captures, kind=None, subtract=False, **options):
    built = build_heatmap(
        [Assessment(each) for each in captures], [kind] if kind else [], HeatmapOptions(**options)
    )
    return count_grids(built, 100, 80, subtract=subtract)


def by_row(row, column=0):
    """The label of each bin of the y axis that has events, and how many."""
    profile = row.grids[column].profile.sum(axis=0)
    return {bin_label(row.y, index): profile[index] for index in np.flatnonzero(profile)}


def test_three_patterns_differ_on_shared_axes():
    captures = [capture(requests(places())) for places in (sequential, stride, scattered)]
    offset, distance = heatmap(*captures).rows
    assert offset.x.edges.tolist() == distance.x.edges.tolist()
    assert by_row(distance, 0) == {"no seek": 1999}
    assert by_row(distance, 1) == {"+16 KiB to +32 KiB": 1999}
    assert "MiB" in commonest_distance(distance.y, distance.grids[2].profile)
    filled = [np.count_nonzero(grid.profile) for grid in offset.grids]
    assert filled[0] < filled[1] < 10 < 70 < filled[2]


@pytest.mark.parametrize("kept_bytes", [20_000, 1 << 20])
def test_counts_agree_with_numpy_across_parts(tmp_path, monkeypatch, kept_bytes):
    monkeypatch.setattr(build, "_CACHE_BYTES", kept_bytes)
    monkeypatch.setattr(writer, "PART_ROWS", 211)
    places = scattered()
    writes = np.arange(2000) % 3 == 0
    io = requests(places, op=np.where(writes, "write", "read").tolist())
    writer.save_capture(capture(io), tmp_path / "x.seek")
    with open_capture(tmp_path / "x.seek") as saved:
        offset, distance = heatmap(saved).rows
    times = io["time"].to_numpy()
    moves = places[1:] - places[:-1] - 8
    for layer, chosen in enumerate((~writes, writes)):
        for row, y, x in (
            (offset, places[chosen], times[chosen]),
            (distance, moves[chosen[1:]], times[1:][chosen[1:]]),
        ):
            expected, *_ = np.histogram2d(y, x, [row.y.edges, row.x.edges])
            assert (row.grids[0].counts[layer] == expected).all()


def test_a_long_request_colours_all_it_covers_and_counts_once():
    (row,) = heatmap(capture(requests([0], sectors=[8000])), kind="offset").rows
    assert row.y.bins > 70
    assert (row.grids[0].counts[0] == 1).all()
    assert row.grids[0].profile.sum() == 1


def test_flushes_and_discards_move_no_axis():
    plain = requests(sequential(100))
    noise = requests([0, 1 << 50, 4_000_000], sectors=[0, 0, 64], op=["flush", "flush", "discard"])
    noisy = pl.concat([plain[:50], noise, plain[50:]])
    for a, b in zip(heatmap(capture(plain)).rows, heatmap(capture(noisy)).rows, strict=True):
        assert a.y.edges.tolist() == b.y.edges.tolist()
        assert (a.grids[0].counts == b.grids[0].counts).all()


def test_high_sectors_are_exact():
    io = requests((1 << 51) + stride(50))
    offset, distance = heatmap(capture(io, facts=manifest(size=1 << 61))).rows
    assert len(by_row(offset)) == 50
    assert by_row(distance) == {"+16 KiB to +32 KiB": 49}


def test_a_loss_is_marked_and_no_seek_crosses_it():
    io = requests([0, 8, 900_000, 900_008], after_loss=[False, False, True, False])
    losses = {"time": [MILLISECOND], "end": [2 * MILLISECOND], "count": [7]}
    drawn = heatmap(capture(io, facts=manifest(lost_events=7), losses=losses))
    assert by_row(drawn.rows[1]) == {"no seek": 2}
    (loss,) = drawn.rows[0].grids[0].annotations.losses
    assert (loss.start / drawn.rows[0].x.bins) == pytest.approx(1 / 3, abs=0.02)
    assert drawn.notes == [("7 events were lost, so the picture is incomplete.", True)]


def test_a_loss_in_another_probe_is_not_marked():
    losses = {"time": [MILLISECOND], "end": [2 * MILLISECOND], "count": [7], "probe": ["alloc"]}
    drawn = heatmap(capture(requests([0, 8, 16]), facts=manifest(lost_events=7), losses=losses))
    assert (drawn.rows[0].grids[0].annotations.losses, drawn.notes) == ([], [])


def test_phases_groups_and_regions_are_placed():
    marks = {"time": [0, 500 * MILLISECOND, 1000 * MILLISECOND], "label": ["a", "(mount)", "b"]}
    regions = {"offset": [GIB], "length": [GIB // 2], "label": ["journal"]}
    (row,) = heatmap(
        capture(requests(scattered()), marks=marks, regions=regions), kind="offset"
    ).rows
    found = row.grids[0].annotations
    assert [mark.label for mark in found.marks] == ["a", "", "b"]
    assert found.marks[2].start == pytest.approx(row.x.bins / 2, abs=1)
    assert [group.label for group in found.groups] == [str(group) for group in range(16)]
    (journal,) = found.regions
    assert (journal.start, journal.end) == pytest.approx((row.y.bins / 2, row.y.bins * 0.75), abs=1)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"start": 0.002}, 4),
        ({"start": 0.001, "end": 0.003}, 2),
        ({"devices": ("/dev/sdb",)}, 2),
        ({"processes": ("a-very-long-process-name",)}, 1),
        ({"processes": ("tar", "9")}, 5),
        ({"op": "write"}, 1),
    ],
)
def test_filters(options, kept):
    io = requests(
        sequential(6),
        disk=[0, 0, 0, 0, 1, 1],
        op=["write"] + ["read"] * 5,
        comm=[b"a-very-long-pro", b"find"] + [b"tar"] * 4,
        pid=[8, 9, 10, 10, 10, 10],
    )
    facts = manifest(disks=[Disk(name="sda"), Disk(name="sdb")])
    drawn = heatmap(capture(io, facts=facts), **options)
    assert drawn.rows[0].grids[0].profile.sum() == kept
    assert drawn.notes[-1].text.startswith("Only ")


def test_a_filter_keeps_the_distances_that_the_head_moved():
    io = requests([0, 1 << 21, 8], comm=[b"tar", b"other", b"tar"])
    (row,) = heatmap(capture(io), kind="distance", processes=("tar",)).rows
    assert by_row(row) == {"-1 GiB to -2 GiB": 1}


@pytest.mark.parametrize("kind", ["offset", "layout"])
@pytest.mark.parametrize(("path", "kept"), [("a", 2), ("/mnt/ab/", 1), ("./a/x", 1), ("/mnt", 3)])
def test_the_path_filter_takes_whole_names(kind, path, kept):
    tree = tree_capture({b"a": [b"x", b"y"], b"ab": [b"z"]})
    assert heatmap(tree, kind=kind, paths=(path,)).rows[0].grids[0].profile.sum() == kept


def test_modelled_time_ends_where_the_report_says():
    trace = capture(requests(scattered()))
    (row,) = heatmap(trace, kind="offset", clock="model").rows
    seconds = Assessment(trace).of(analyse_io).modelled_seconds
    assert row.x.edges[-1] / 1e9 == pytest.approx(seconds, rel=0.01)


def test_counting_requests_closes_up_pauses():
    io = requests(sequential(1000), time=np.arange(1000) ** 3)
    marks = {"time": [500**3], "label": ["half"]}
    (row,) = heatmap(capture(io, marks=marks), kind="offset", clock="requests").rows
    assert row.grids[0].counts.sum(axis=(0, 1)).tolist() == [10] * 100
    assert row.grids[0].annotations.marks[0].start == 50


def test_summary_mode_shows_the_same_distances():
    full = capture(requests(scattered(3000)))
    counters = pl.concat(summary_counters(full))
    summary = Capture.from_tables(manifest(mode="summary"), {"counters": counters})
    drawn = heatmap(full, summary)
    assert drawn.rows[1].x.bins == 3
    assert (drawn.rows[1].grids[0].counts == drawn.rows[1].grids[1].counts).all()
    assert drawn.captions[0][:2] == drawn.captions[1]
    with pytest.raises(SeekscopeError, match="summary mode"):
        heatmap(summary, kind="latency")


def test_a_difference_is_the_second_minus_the_first():
    a, b = capture(requests(sequential()), "a"), capture(requests(stride()), "b")
    drawn = heatmap(a, b, subtract=True)
    assert drawn.titles == ["b minus a"]
    assert by_row(drawn.rows[1]) == {"no seek": -1999, "+16 KiB to +32 KiB": 1999}


def test_groups_count_seeks_from_one_to_another():
    group = GROUP_BYTES // 512
    io = requests([0, 8, 2 * group, 16, 2 * group + 8])
    (row,) = heatmap(capture(io), kind="groups", fold=False).rows
    assert row.grids[0].counts[0].tolist() == [[0, 0, 1], [0, 0, 0], [2, 0, 0]]


def test_groups_fall_back_to_offsets():
    (row,) = heatmap(
        capture(requests(stride()), facts=manifest(filesystem=None)), kind="groups"
    ).rows
    assert (row.x.title, row.grids[0].counts.sum()) == ("starting disk offset", 1999)


def test_allocations_by_group():
    allocs = {
        "time": [0, 1, 2, 3],
        "event": ["inode", "inode", "blocks", "free_blocks"],
        "ino": [8192, 8193, 8192, 8192],
        "kind": ["file", "dir", None, None],
        "offset": [None, None, 3 * GROUP_BYTES, 0],
        "length": [None, None, 7 * 4096, 4096],
    }
    directories, files, blocks = heatmap(capture(allocs=allocs), fold=False).rows
    assert (by_row(files), by_row(directories)) == ({"0": 1}, {"1": 1})
    assert by_row(blocks) == {"3": 7}


def test_layout_colours_neighbouring_directories_apart():
    (row,) = heatmap(tree_capture({b"a": [b"x", b"y"], b"b": [b"z"]}), kind="layout").rows
    grid = row.grids[0]
    assert [mark.label for mark in grid.annotations.marks if mark.label] == ["a", "b"]
    assert sorted(filter(None, grid.profile.sum(axis=1))) == [1, 2]


def on_two_disks(each, segments):
    each.manifest.disks = [Disk(name="sda"), Disk(name="sdb")]
    each.manifest.filesystem.segments = segments
    return each


def test_layout_shows_each_piece_of_a_striped_extent_and_prices_it_once():
    stripe = Stripe(chunk=2048, stride=4096, disk_stride=2048)
    segments = [
        Segment(offset=2048 * disk, length=GIB, disk=disk, disk_offset=0, stripe=stripe)
        for disk in (0, 1)
    ]
    tree = on_two_disks(tree_capture({b"a": [b"x", b"y", b"z"]}, traced=False), segments)
    drawn = heatmap(tree)
    (row,) = drawn.rows
    disks = row.y.edges[:-1] // DISK_STRIDE
    assert np.bincount(disks, row.grids[0].profile.sum(axis=0)).tolist() == [3, 3]
    assert drawn.seconds == [pytest.approx(walk_seconds(Assessment(tree)))]


def test_a_mirrored_region_is_marked_on_both_disks():
    regions = {"offset": [GIB], "length": [GIB // 2], "label": ["journal"]}
    trace = capture(requests(scattered(), disk=[0, 1] * 1000), regions=regions)
    segments = [Segment(offset=0, length=2 * GIB, disk=disk, disk_offset=0) for disk in (0, 1)]
    (row,) = heatmap(on_two_disks(trace, segments), kind="offset").rows
    starts = row.y.edges[[region.start for region in row.grids[0].annotations.regions]]
    assert (starts // DISK_STRIDE).tolist() == [0, 1]
    assert starts % DISK_STRIDE * 512 == pytest.approx([GIB, GIB], rel=0.06)


def test_latency_against_distance():
    io = requests([0, 8, 1 << 21, 0], latency=[1000, 100_000, 9 * MILLISECOND, None])
    (row,) = heatmap(capture(io), kind="latency").rows
    cells = np.argwhere(row.grids[0].counts[0]).tolist()
    expected = [(100_000, 0), (9 * MILLISECOND, (1 << 21) - 16)]
    assert cells == [[int(row.y.position(y)), int(row.x.position(x))] for y, x in expected]


def test_misses_by_directory_with_dotdot_apart():
    names = {
        "time": [0, 1, 2, 3, 4],
        "parent": [5, 5, 5, 6, 7],
        "parent_name": [b"include", b"include", b"include", b"src", None],
        "name": [b"a.h", b"b.h", b"c.h", b"..", b"x"],
        "ino": [0, 0, 9, 2, 11],
    }
    (row,) = heatmap(capture(names=names)).rows
    assert by_row(row) == {"include": 3, '".." anywhere': 1, "inode 7": 1}
    assert row.grids[0].profile[:, -1].tolist() == [1, 2]
