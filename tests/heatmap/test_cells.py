# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.heatmap.build import build_heatmap
from seekscope.heatmap.grids import count_cells
from seekscope.heatmap.input import HeatmapOptions
from tests.support.patterns import capture, requests, scattered


def cells_of(io, kind, allowance):
    heatmap = build_heatmap([Assessment(capture(io))], [kind], HeatmapOptions(owners=True))
    (plot,) = heatmap.plots
    (cells,) = count_cells(heatmap, {plot: plot.axes(512, 512)}, allowance)[plot]
    cells.shrink(allowance)
    return cells


@pytest.mark.parametrize(("kind", "events"), [("offset", 5003), ("distance", 5002)])
def test_shrinking_loses_detail_but_no_event(kind, events):
    io = requests(scattered(5003), comm=[b"%d" % number for number in range(5003)])
    cells = cells_of(io, kind, 300)
    assert cells.rows.height <= 300
    assert cells.rows["weight"].sum() == events
    assert (cells.steps["y"] == 1) == (kind == "distance")


def test_a_cell_keeps_its_heaviest_owners():
    comms = [b"tar"] * 5 + [b"find"] * 3 + [b"a", b"b", b"c", b"d"]
    cells = cells_of(requests([0] * 12, time=[0] * 12, comm=comms), "offset", 3)
    assert dict(cells.rows.select("comm", "weight").rows()) == {b"tar": 5, b"find": 3, None: 4}
