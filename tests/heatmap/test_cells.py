# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.heatmap.cells import collect_cells
from seekscope.heatmap.choice import survey_heatmap
from seekscope.heatmap.subject import Options
from seekscope.heatmap.survey import axes_of
from tests.support.patterns import capture, requests, scattered


def cells_of(io, kind, allowance):
    surveyed = survey_heatmap([Assessment(capture(io))], [kind], Options(owners=True))
    (plot,) = surveyed.plots
    (cells,) = collect_cells(surveyed, {plot: axes_of(plot, 512, 512)}, allowance)[plot]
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
