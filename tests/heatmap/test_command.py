# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import subprocess
import sys

import pytest

from seekscope.capture.writer import save_capture
from seekscope.heatmap import kinds
from tests.support.needs import shared
from tests.support.patterns import capture, requests, sequential, stride, tree_capture


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    captures = {
        "a": capture(requests(sequential())),
        "b": capture(requests(stride())),
        "one": capture(requests([8])),
        "scan": tree_capture({b"a": [b"x"], b"b": [b"y"]}, traced=False),
        "empty": capture(),
    }
    for name, each in captures.items():
        save_capture(each, tmp_path / name)


def test_a_trace_gives_offsets_and_distances(cli):
    out = cli("heatmap", "b").out
    assert "2,000 requests · 1,999 seeks" in out
    assert "disk offset by time" in out
    assert "to +32 KiB (100%)" in out


def test_a_scan_gives_its_layout(cli):
    assert "Where the tree lies" in cli("heatmap", "scan").out


def test_one_request_can_be_drawn(cli):
    assert "1 request · 0 seeks" in cli("heatmap", "one").out
    assert cli("heatmap", "one", "-o", "x.svg").status == 0


def test_a_difference(cli, tmp_path):
    arguments = ["heatmap", "a", "b", "--diff", "--label", "old", "--label", "new"]
    assert "0 seeks → 1,999 seeks" in cli(*arguments).out
    assert cli(*arguments, "-o", "x.SVG").status == 0
    assert "new minus old" in (tmp_path / "x.SVG").read_text()


def test_a_picture_is_replaced_only_by_force(cli, tmp_path):
    (tmp_path / "x.png").write_text("mine")
    cli("heatmap", "a", "-o", "x.png").assert_refused("--force")
    assert cli("heatmap", "a", "-o", "x.png", "--force").status == 0
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")


def test_a_new_kind_is_one_new_file(cli, tmp_path, monkeypatch):
    (tmp_path / "request_sizes.py").write_text(
        "from seekscope.heatmap.kinds.distance import KIND\n"
    )
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    assert "request-sizes" in kinds.kind_names()
    assert "How far it moved" in cli("heatmap", "a", "--kind", "request-sizes").out


def test_the_help_names_the_kinds_without_loading_them():
    script = (
        "import sys; from seekscope.cli.main import main; main(['heatmap', '--help']); "
        "sys.exit('polars' in sys.modules)"
    )
    assert "allocations, distance" in subprocess.check_output(
        [sys.executable, "-c", script], text=True
    )


def test_a_public_blktrace(cli):
    out = cli("heatmap", shared("samples/blktrace/sample.blktrace.0")).out
    assert "963 requests · 961 seeks" in out


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("a --kind pie", "Kinds: offset, distance"),
        ("a --kind layout", "score -o"),
        ("a --kind latency", "no measured latency"),
        ("a --kind misses", "Try --kind offset"),
        ("a scan", "no kind in common"),
        ("empty", "remount first"),
        ("a --diff", "two inputs"),
        ("a b --label x", "once for each"),
        ("a -o x.gif", ".png or .svg"),
        ("a --from 2s --to 1s", "not after"),
        ("a --from soon", "not a duration"),
        ("a --from 1h -o x.png", "nothing to draw"),
        ("a --process nobody", "nothing to draw"),
        ("a --device sdz", "Its disks: sda"),
        ("a --path etc", "--scan"),
        ("scan --kind layout --op read", "--op does not apply"),
    ],
)
def test_refusals(cli, tmp_path, arguments, phrase):
    cli("heatmap", *arguments.split()).assert_refused(phrase)
    assert not list(tmp_path.glob("x.*"))
