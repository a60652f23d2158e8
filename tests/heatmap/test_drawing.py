# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from rich.cells import cell_len
from rich.console import Console

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.heatmap.choice import survey_heatmap
from seekscope.heatmap.draw.image import draw_image
from seekscope.heatmap.draw.terminal import TerminalHeatmap, plain_lines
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


def surveyed(*captures, kinds=()):
    return survey_heatmap([Assessment(each) for each in captures], kinds)


def drawn(survey, form, **options):
    file = io.BytesIO()
    draw_image(survey, file, form, **options)
    return file.getvalue()


def words_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def printed(survey, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, **options).print(TerminalHeatmap(survey))
    file.seek(0)
    return file.read()


def test_a_rising_read_then_write_rises_from_blue_to_orange():
    trace = capture(requests(sequential(), op=["read"] * 1000 + ["write"] * 1000))
    png = drawn(surveyed(trace, kinds=["offset"]), "png")
    red, _, blue = np.moveaxis(imread(io.BytesIO(png)), 2, 0)
    (blue_y, blue_x), (orange_y, orange_x) = (
        np.median(np.argwhere(excess > 0.2), axis=0) for excess in (blue - red, red - blue)
    )
    assert blue_x + 300 < orange_x
    assert blue_y > orange_y + 100


def test_an_svg_is_repeatable_and_its_names_stay_text():
    names = [b"<b>&", b"$\\x$", b"\xff\x1b\n", "木".encode()]
    survey = surveyed(tree_capture({name: [b"x"] for name in names}), kinds=["layout"])
    svg = drawn(survey, "svg", title="<script>")
    assert {"<script>", *map(printable, names)} <= set(words_of(svg))
    assert svg == drawn(survey, "svg", title="<script>")


def test_every_view_shows_a_loss():
    losses = {"time": [MILLISECOND], "end": [90 * MILLISECOND], "count": [7]}
    survey = surveyed(capture(requests(stride()), facts=manifest(lost_events=7), losses=losses))
    for text in (" ".join(words_of(drawn(survey, "svg", dark=True))), printed(survey)):
        assert "events lost" in text
        assert "7 events were lost" in text


@pytest.mark.parametrize(("places", "label"), [(sequential, "no seek ┤"), (stride, "│")])
def test_plain_text_draws_one_distance_as_one_line(places, label):
    lines = plain_lines(surveyed(capture(requests(places())), kinds=["distance"]))
    (line,) = [line for line in lines if "█" * 50 in line]
    assert line.strip("█▓ ") == label


@pytest.mark.parametrize("width", [20, 40, 80, 200])
@pytest.mark.parametrize("colours", [None, "truecolor"])
def test_no_line_is_wider_than_the_terminal(width, colours):
    captures = [capture(requests(places()), "木" * 40) for places in (stride, scattered)]
    console = Console(width=width, color_system=colours, file=io.StringIO())
    lines = console.render_lines(TerminalHeatmap(surveyed(*captures)), pad=False)
    assert max(cell_len("".join(segment.text for segment in line)) for line in lines) <= width


def test_reads_and_writes_differ_without_colour_or_unicode():
    trace = capture(requests(sequential(), op=["read"] * 1000 + ["write"] * 1000))
    text = printed(surveyed(trace, kinds=["distance"]), "ascii", width=80)
    assert "O" * 20 in text
    assert "#" * 20 in text


def test_markup_in_a_name_is_not_obeyed():
    tree = tree_capture({b"[red]\x1b[2J": [b"x"], b"b": [b"y"]}, name="[blink]")
    text = printed(surveyed(tree, kinds=["layout"]), width=100)
    assert "[blink]" in text
    assert "[red]\\x1b[2J" in text
    assert "\x1b" not in text
