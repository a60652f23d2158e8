# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor
from rich.cells import cell_len
from rich.console import Console

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.heatmap.build import build_heatmap
from seekscope.heatmap.renderers import shapes
from seekscope.heatmap.renderers.colours import LIGHT
from seekscope.heatmap.renderers.image import draw_image
from seekscope.heatmap.renderers.terminal import TerminalHeatmap, plain_lines
from seekscope.report.html.page import write_page
from tests.support.patterns import (
    MILLISECOND,
    capture,
    manifest,
    requests,
    scattered,
    sequential,
    stride,
    tree_capture,
)


def heatmap_of(*captures, kinds=()):
    return build_heatmap([Assessment(each) for each in captures], kinds)


def drawn(heatmap, form, **options):
    file = io.BytesIO()
    draw_image(heatmap, file, form, **options)
    return file.getvalue()


def pixels_of(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def words_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def printed(heatmap, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, **options).print(TerminalHeatmap(heatmap))
    file.seek(0)
    return file.read()


def test_a_rising_read_then_write_rises_from_blue_to_orange():
    trace = capture(requests(sequential(), op=["read"] * 1000 + ["write"] * 1000))
    png = drawn(heatmap_of(trace, kinds=["offset"]), "png")
    red, _, blue = np.moveaxis(pixels_of(png) / 255, 2, 0)
    (blue_y, blue_x), (orange_y, orange_x) = (
        np.median(np.argwhere(excess > 0.2), axis=0) for excess in (blue - red, red - blue)
    )
    assert blue_x + 300 < orange_x
    assert blue_y > orange_y + 100


def test_an_svg_is_repeatable_and_its_names_stay_text():
    names = [b"<b>&", b"$\\x$", b"\xff\x1b\n", "木".encode()]
    heatmap = heatmap_of(tree_capture({name: [b"x"] for name in names}), kinds=["layout"])
    svg = drawn(heatmap, "svg", title="<script>")
    assert {"<script>", *map(printable, names)} <= set(words_of(svg))
    assert svg == drawn(heatmap, "svg", title="<script>")


def test_every_view_shows_a_loss():
    losses = {"time": [MILLISECOND], "end": [90 * MILLISECOND], "count": [7]}
    heatmap = heatmap_of(capture(requests(stride()), facts=manifest(lost_events=7), losses=losses))
    for text in (" ".join(words_of(drawn(heatmap, "svg", dark=True))), printed(heatmap)):
        assert "events lost" in text
        assert "7 events were lost" in text


@pytest.mark.parametrize(
    ("lost", "code", "red"),
    [
        (7, NoticeCode.OTHER, ["7 events were lost, so the picture is incomplete."]),
        (0, NoticeCode.PROBE_DIED, ["Luggage was lost, too."]),
        (0, NoticeCode.PROBE_SILENT, ["Luggage was lost, too."]),
        (0, NoticeCode.CUT_SHORT, ["Luggage was lost, too."]),
        (0, NoticeCode.OTHER, []),
    ],
)
def test_every_renderer_says_once_and_in_red_why_a_capture_is_incomplete(lost, code, red):
    facts = manifest(lost_events=lost, notices=[Notice(code, "Luggage was lost, too.")])
    trace = capture(requests(stride()), facts=facts)
    heatmap = heatmap_of(trace)
    texts = ElementTree.fromstring(drawn(heatmap, "svg")).findall(".//{*}text")
    assert [text.text for text in texts if text.get("fill") == LIGHT.alarm] == red
    from_alarm = np.abs(pixels_of(drawn(heatmap, "png")) - ImageColor.getrgb(LIGHT.alarm))
    assert (from_alarm.max(axis=2) < 30).any() == bool(red)
    terminal = printed(heatmap, color_system="standard", no_color=False)
    assert re.findall(r"\x1b\[31m(.*)\x1b", terminal) == red
    page = io.BytesIO()
    write_page([Assessment(trace)], page)
    assert re.findall(r'class="note tone-bad">([^<]*)', page.getvalue().decode()) == red


def test_a_host_with_no_fonts_draws_names_that_are_not_ascii(monkeypatch):
    monkeypatch.setattr(shapes, "_HOST_FONT", "absent{}.ttf")
    monkeypatch.setattr(shapes, "_font", shapes._font.__wrapped__)
    heatmap = heatmap_of(capture(requests([8])), kinds=["offset"])
    # Letters that a font lacks would all be drawn as the same box.
    titles = ["é", "Ж", "δ", "→", "木"]
    assert len({drawn(heatmap, "png", title=title) for title in titles}) == len(titles)


def test_a_trace_of_flushes_alone_is_drawn_as_its_caption():
    heatmap = heatmap_of(capture(requests([0], sectors=[0], op=["flush"])))
    assert words_of(drawn(heatmap, "svg")) == ["trace", "0 requests · 0 seeks"]
    assert plain_lines(heatmap) == ["trace", "0 requests · 0 seeks"]


@pytest.mark.parametrize(("places", "label"), [(sequential, "no seek ┤"), (stride, "│")])
def test_plain_text_draws_one_distance_as_one_line(places, label):
    lines = plain_lines(heatmap_of(capture(requests(places())), kinds=["distance"]))
    (line,) = [line for line in lines if "█" * 50 in line]
    assert line.strip("█▓ ") == label


@pytest.mark.parametrize("width", [20, 40, 80, 200])
@pytest.mark.parametrize("colours", [None, "truecolor"])
def test_no_line_is_wider_than_the_terminal(width, colours):
    captures = [capture(requests(places()), "木" * 40) for places in (stride, scattered)]
    console = Console(width=width, color_system=colours, file=io.StringIO())
    lines = console.render_lines(TerminalHeatmap(heatmap_of(*captures)), pad=False)
    assert max(cell_len("".join(segment.text for segment in line)) for line in lines) <= width


def test_reads_and_writes_differ_without_colour_or_unicode():
    trace = capture(requests(sequential(), op=["read"] * 1000 + ["write"] * 1000))
    text = printed(heatmap_of(trace, kinds=["distance"]), "ascii", width=80)
    assert "O" * 20 in text
    assert "#" * 20 in text


def test_markup_in_a_name_is_not_obeyed():
    tree = tree_capture({b"[red]\x1b[2J": [b"x"], b"b": [b"y"]}, name="[blink]")
    text = printed(heatmap_of(tree, kinds=["layout"]), width=100)
    assert "[blink]" in text
    assert "[red]\\x1b[2J" in text
    assert "\x1b" not in text
