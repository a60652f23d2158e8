# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The screen of `top`."""

import io

import pytest
from rich.console import Console

from seekscope.capture.schema import frame
from seekscope.disk.choice import select_model
from seekscope.monitor.interval import measure_interval
from seekscope.monitor.top_screen import Top
from tests.support.live_tables import live_manifest, reads, untar

SEQUENTIAL = reads(list(range(0, 800, 8)))
FAR = reads([0, 1 << 30] * 50)


def screen(*seconds, manifest=None, width=80, height=24, encoding="utf-8"):
    manifest = manifest or live_manifest()
    model = select_model(manifest)
    top = Top(manifest, model)
    for tables in seconds:
        top.add(manifest, measure_interval(manifest, model, tables))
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
    lines = screen(*busy, width=width, height=height, encoding="ascii")
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
