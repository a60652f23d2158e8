# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The simulator, and the priced table that every analysis reads."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.capture.addresses import AddressMap
from seekscope.capture.manifest import Disk, Manifest, Segment
from seekscope.capture.writer import save_capture
from seekscope.disk import simulator
from seekscope.disk.choice import select_model
from seekscope.disk.simulator import Simulator
from seekscope.sources.open import open_input
from tests.support.needs import REPOSITORY
from tests.support.requests import requests_capture

SCATTERED = REPOSITORY / "contrib/captures/scattered.seek"


def test_a_report_with_its_page_simulates_each_request_once(cli, tmp_path, monkeypatch):
    seen, price = Counter(), Simulator.price_requests

    def counting(self, requests):
        seen[self._model.spec] += requests.select("time", "op", "flags").height
        return price(self, requests)

    monkeypatch.setattr(Simulator, "price_requests", counting)
    outcome = cli("report", SCATTERED, "--html", tmp_path / "page.html", "--fail-on", "file-holes")
    assert outcome.status == 0
    with open_input(SCATTERED) as capture:
        assert [*seen.values()] == [capture.table("io").height] * 3, "the model, and its two ends"


def test_prices_come_back_from_their_file_to_readers_that_take_turns(monkeypatch, tmp_path):
    monkeypatch.setattr("seekscope.capture.writer.PART_ROWS", 100)
    monkeypatch.setattr(simulator, "_MOST_BYTES_IN_MEMORY", 1)
    sectors = np.random.default_rng(1).integers(0, 1 << 20, 1009)
    save_capture(requests_capture(sectors), tmp_path / "many.seek")
    with open_input(tmp_path / "many.seek") as capture:
        requests = Assessment(capture).requests
        pairs = list(zip(requests.parts(), requests.parts(), strict=True))
        readings = [*zip(*pairs, strict=True), list(requests.parts())]
    assert len(pairs) == 11
    for parts in readings:
        distances = pl.concat(parts)["distance"].to_list()
        assert distances == [None, *((sectors[1:] - sectors[:-1] - 8) * 512).tolist()]


def test_an_extent_that_crosses_to_another_segment_pays_for_the_seek():
    model = select_model(Manifest(source="scan", disks=[Disk(name="sda", size=1 << 30)]))
    places = [(0, 0), (1 << 20, 1 << 29)]
    split = AddressMap(
        [Segment(offset=o, length=1 << 20, disk=0, disk_offset=d) for o, d in places]
    )
    extent = np.array([0]), np.array([2 << 20])
    apart, whole = (
        Simulator(model).price_extents(each, *extent) for each in (split, AddressMap([]))
    )
    assert whole["positioning"].to_list() == [0]
    assert apart["positioning"].to_list() == model.seek_cost(np.array([511 << 20])).tolist()
    assert apart["transfer"].to_list() == pytest.approx([whole["transfer"][0] + 0.0001])
