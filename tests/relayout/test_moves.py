# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How `relayout` deals with other programs, which are mocked."""

import os
from types import SimpleNamespace

import pytest

from seekscope.capture.manifest import Manifest
from seekscope.portable.mover.files import Item
from seekscope.relayout import moves


@pytest.fixture
def mock(tmp_path, monkeypatch):
    def install(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SEEKSCOPE_SSH", str(tmp_path / "ssh"))
    return install


def test_a_failed_connection_is_not_taken_for_a_lack_of_root(cli, mock):
    mock(ssh="echo No route to host >&2; exit 255")
    done = cli("relayout", "/srv", "--host", "example")
    done.assert_refused("the connection to example failed: No route to host")


def test_a_refusal_of_sudo_is_quoted(cli, mock):
    refuse = "echo no >&2; exit 1"
    mock(ssh='for last; do :; done; exec sh -c "$last"', id="echo 1000", sudo=refuse, doas=refuse)
    done = cli("relayout", "/srv", "--host", "example")
    done.assert_refused("relayout needs root", "sudo refused: no.")


def test_the_rate_on_zfs_counts_all_of_a_large_piece(mock, tmp_path, monkeypatch):
    mock(zfs=":", zpool=":")
    (tmp_path / "table").touch()
    size, pauses = 4 << 20, []
    item = Item(b"table", (tmp_path / "table").stat().st_ino, size, 0, size)
    scan = SimpleNamespace(
        manifest=Manifest(source="scan", path=str(tmp_path)),
        filesystem=SimpleNamespace(relayout_method="rewrite", info=SimpleNamespace(device="tank")),
    )
    plan = SimpleNamespace(scan=scan, size=size, batches=lambda: [{item: (1, size)}])
    monkeypatch.setattr(moves, "time", SimpleNamespace(monotonic=lambda: 0, sleep=pauses.append))
    moved = moves.Relayout(path=tmp_path, rate=1 << 20).move(plan, lambda *_: None)
    assert (moved.sizes.total(), pauses) == (size, [4])
