# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import json
import stat
import zipfile

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.reader import Capture, open_capture
from seekscope.capture.schema import frame
from seekscope.capture.writer import PART_ROWS, save_capture


def saved(path, rows=3):
    io = frame("io", {"time": range(rows), "sector": [2**40 + 1] * rows, "comm": [b"\xff"] * rows})
    manifest = Manifest(source="record", disks=[Disk(name="sda")])
    save_capture(Capture.from_tables(manifest, {"io": io}), path)
    return path


def repacked(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_tables_come_back_exactly_and_in_parts(tmp_path):
    with open_capture(saved(tmp_path / "a.seek", PART_ROWS + 7)) as capture:
        assert [part.height for part in capture.parts("io")] == [PART_ROWS, 7]
        last = capture.table("io", ["time", "sector", "comm", "latency"]).row(-1)
        assert last == (PART_ROWS + 6, 2**40 + 1, b"\xff", None)
        assert capture.tables == ["io"]
        assert capture.table("names", ["name"]).shape == (0, 1)


def test_a_capture_is_private_and_is_not_replaced(tmp_path):
    path = saved(tmp_path / "a.seek")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(SeekscopeError, match="--force"):
        saved(path)


def test_a_cut_capture_is_called_damaged(tmp_path):
    path = saved(tmp_path / "a.seek")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(SeekscopeError, match="damaged"):
        open_capture(path)


def test_a_missing_part_is_not_a_silent_loss(tmp_path):
    path = repacked(saved(tmp_path / "a.seek"), lambda members: members.pop("io/00000000.parquet"))
    with pytest.raises(SeekscopeError, match="0 of its 1 parts"):
        open_capture(path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    later = {"manifest.json": json.dumps({"format": 99})}
    path = repacked(saved(tmp_path / "a.seek"), lambda members: members.update(later))
    with pytest.raises(SeekscopeError, match="Upgrade"):
        open_capture(path)
