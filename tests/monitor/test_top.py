# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The screen of `top`."""

import io

import polars as pl
import pytest
from rich.console import Console

from seekscope.capture.schema import IoFlag, frame
from seekscope.disk.choice import select_model
from seekscope.monitor.interval import measure_interval
from seekscope.monitor.top_screen import Top
from tests.support.live_tables import DOCKER, commits, live_manifest, reads, untar

SEQUENTIAL = reads(list(range(0, 800, 8)))
FAR = reads([0, 1 << 30] * 50)


def screen(*seconds, manifest=None, width=80, height=24, encoding="utf-8", keys=""):
    manifest = manifest or live_manifest()
    model = select_model(manifest)
    top = Top(manifest, model)
    for tables in seconds:
        top.add(manifest, measure_interval(manifest, model, tables))
    for key in keys:
        top.press(key)
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, width=width, height=height).print(top)
    file.seek(0)
    return file.read().splitlines()


def row(lines, label):
    return next(line for line in lines if line.strip().startswith(label))


def test_figures_are_those_of_the_last_second_and_unknown_is_not_zero():
    lines = screen(SEQUENTIAL, FAR | untar())
    assert row(lines, "Requests").split()[1:4] == ["100", "400", "KiB"]
    assert row(lines, "Seeks").split()[1] == "99"
    assert "modelled" in row(lines, "Seeks")
    assert row(lines, "New inodes").split()[2] == "3"
    assert row(lines, "Name misses").split()[2:5] == ["2", "hits", "unknown,"]
    assert row(lines, "tar").split() == ["tar", "200", "0", "0"]
    assert row(lines, "untar").split() == ["untar", "0", "3", "2"]


def test_the_heatmap_scrolls_left_with_long_seeks_on_top():
    bands = [line for line in screen(SEQUENTIAL, {}, FAR) if "|" in line]
    assert (bands[0][77:], bands[-1][77:]) == ("  █", "█  ")
    assert "no seek" in bands[-1]


def test_a_request_that_still_waits_shows_with_its_writer_and_its_file():
    lines = screen(commits(), commits(waiting=2.5))
    assert row(lines, "Busy").split()[1] == "26%"
    assert row(lines, "Worst").endswith("2.5 s  still waiting: write by postgres, pg_wal/0001")
    assert [line[-1] for line in lines if "|" in line].count("W") == 1
    assert row(screen(commits(), {}), "Busy").split()[1] == "0%"


def test_the_wait_of_earlier_seconds_is_no_queue_depth():
    def busy_row(*flags):
        tables = commits(waiting=3.6)
        is_waited = pl.col("name") == "io.write_nanoseconds"
        counters = tables["counters"].with_columns(pl.col("value") + is_waited * 3_445_000_000)
        slowest = pl.concat(
            tables["slowest"].with_columns(flags=pl.lit(int(each)), sector=pl.lit(8 * index))
            for index, each in enumerate(flags)
        )
        return row(screen({"counters": counters, "slowest": slowest}), "Busy").split()[1:]

    assert row(screen(commits()), "Busy").endswith("queue depth 1.0")
    assert busy_row(0) == ["26%"]
    assert busy_row(0, IoFlag.UNFINISHED) == ["26%", "queue", "depth", "14.0"]


@pytest.mark.parametrize(
    ("key", "name"),
    [("p", "postgres (writeback)"), ("f", "pg_wal/0001"), ("c", f"container {DOCKER[:12]}")],
)
def test_a_key_chooses_the_table(key, name):
    figures = row(screen(commits(), commits(), keys=key), name).removeprefix(name)
    assert figures.split()[:7] == ["106", "0", "B", "424", "KiB", "530", "ms"]


def test_all_the_processes_of_one_name_add_up():
    one = commits()["counters"]
    own = one.filter(pl.col("name").str.starts_with("io.process_"))
    backends = [
        own.with_columns(key=pl.lit(pid, pl.Int64), label=b"postgres") for pid in range(101)
    ]
    lines = screen({"counters": pl.concat([one, *backends])})
    assert row(lines, "postgres").split()[:6] == ["postgres", "5,353", "0", "B", "20.9", "MiB"]
    assert not any("writeback" in line for line in lines)


def test_a_large_window_has_both_heatmaps_and_two_tables():
    lines = screen(commits(), width=160, height=50)
    assert row(lines, "Latency, last") != row(lines, "Seek distance")
    assert "Files" in row(lines, "Processes")


def test_a_table_that_the_tracer_cannot_fill_says_why():
    manifest = live_manifest(not_recorded={"io.files": "only bcc names files"})
    assert "only bcc names files" in row(screen(FAR, manifest=manifest, keys="f"), "Files")


def test_a_loss_stays_on_the_screen():
    lines = screen(FAR, FAR, manifest=live_manifest(lost_events=1234))
    assert "1,234 events" in row(lines, "Lost")
    assert next(line for line in lines if "|" in line).endswith("!█")


def test_names_stay_text():
    assert row(screen(reads([0], b"[red]\x1b\xff\n")), "[red]").startswith(r"[red]\x1b\xff\x0a ")


def test_nfs_has_calls_and_no_heatmap():
    manifest = live_manifest(probes=["nfs"], disks=[], not_recorded={"names": "no kprobes"})
    lines = screen({"rpcs": frame("rpcs", {"op": ["LOOKUP"] * 3})}, manifest=manifest)
    assert row(lines, "NFS calls").split()[2:] == ["3", "LOOKUP", "3"]
    assert row(lines, "Name misses").endswith("not recorded: no kprobes")
    assert not any("|" in line for line in lines)


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (40, 12), (10, 10)])
def test_it_fits_a_terminal_that_has_only_ascii(width, height):
    busy = [reads([0, 999], b"job%d" % number) for number in range(3)]
    lines = screen(*busy, commits(waiting=1), width=width, height=height, encoding="ascii")
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
