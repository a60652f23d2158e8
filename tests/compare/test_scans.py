# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scans of one tree over time: `compare` by subtree, and the trend of `report`."""

import random
import re

import pytest

from seekscope.capture.writer import save_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.scan.scan import scan_tree
from tests.support.aged import scatter, sync

pytestmark = pytest.mark.live
DISK = ("--disk", "hdd-uncached")
DATES = ["2026-01-01T00:00:00Z", "2026-01-11T00:00:00Z", "2026-03-02T00:00:00Z"]


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """A tree; the same with a new, scattered subtree; and that with one more."""
    directory = tmp_path_factory.mktemp("scans")
    with scratch_filesystem(size=64 << 20) as scratch:
        for name in ("still/a", "still/b", "var"):
            (scratch.path / name).mkdir(parents=True)
            (scratch.path / name / "file").write_bytes(random.randbytes(1 << 20))
        for number, new in enumerate([None, "var/mail <b>", "var/cache"]):
            if new:
                scatter(scratch.path / new, files=50 * number)
            sync(scratch.path)
            capture = scan_tree(scratch.path)
            assert capture.manifest.started
            capture.manifest.started = DATES[number]
            save_capture(capture, directory / f"{number}.seek")
    return sorted(directory.iterdir())


def test_the_subtrees_that_changed_are_named_and_add_up(cli, scans):
    *changed, rest = cli("compare", scans[0], scans[2], *DISK, "--json").json["subtrees"]
    found = [(each["path"], each["files_a"], each["files_b"]) for each in changed]
    assert found == [("var/cache", 0, 100), ("var/mail <b>", 0, 50)]
    for key, scan in (("seconds_a", scans[0]), ("seconds_b", scans[2])):
        whole = cli("report", scan, *DISK, "--json").json["layout"]["walk_seconds"]
        assert sum(each[key] for each in [*changed, rest]) == pytest.approx(whole)
    assert re.search(r"var/cache +100 +\+100", cli("compare", scans[0], scans[2], *DISK).out)
    assert "No subdirectory's walk has changed" in cli("compare", scans[0], scans[0]).out


def test_the_trend_is_by_date_in_any_order_of_inputs(cli, scans, tmp_path):
    shuffled = [scans[2], scans[0], scans[1]]
    trend = cli("report", *shuffled, *DISK, "--json").json["trend"]
    assert [(each["date"], each["files"]) for each in trend] == [
        *zip(DATES, [3, 53, 153], strict=True)
    ]
    outcome = cli("report", *shuffled, *DISK, "--html", tmp_path / "page.html")
    assert "In 60 days the walk's time rose" in outcome.out
    places = re.findall(r'<circle cx="([\d.]+)%"', (tmp_path / "page.html").read_text())
    assert [round(float(place)) for place in places] == [0, 17, 100]
