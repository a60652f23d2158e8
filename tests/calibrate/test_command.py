# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`calibrate`, on real drives' traces and on a stand-in."""

import lzma
import tomllib

import numpy as np
import pytest

from scripts.standin import Figures
from seekscope import open_input
from seekscope.analyses.assessment import Assessment
from seekscope.lab.trees import ports_tree
from tests.support.needs import FIXTURES, shared
from tests.support.sshd import sshd
from tests.support.standins import counters, tree_on_standin

DISKSIM = ("--columns", "op,-,offset:sectors,size:sectors,latency:us,-")


def fitted(cli, tmp_path, source, *options):
    outcome = cli("calibrate", source, "-o", tmp_path / "disk.toml", *options)
    assert outcome.status == 0, outcome.err
    assert max(len(line) for line in outcome.out.splitlines()) <= 80
    return tomllib.loads((tmp_path / "disk.toml").read_text())


# The bounds are those of docs/accuracy.md.
@pytest.mark.parametrize(
    ("name", "rpm", "full_seek_ms"),
    [
        pytest.param("disks/traces/atlas10k.trace.xz", 10025, 10.8, marks=pytest.mark.extended),
        pytest.param("disks/traces/cheetah4LP.trace.xz", 10033, 16.1, marks=pytest.mark.extended),
        ("samples/disk/barracuda-ST32171W.trace", 7200, 17),
    ],
)
def test_half_of_a_real_drives_trace_predicts_the_other(cli, tmp_path, name, rpm, full_seek_ms):
    data = shared(name).read_bytes()
    lines = (lzma.decompress(data) if name.endswith(".xz") else data).decode().splitlines(True)
    (tmp_path / "first").write_text("".join(lines[:5000]))
    (tmp_path / "second").write_text("".join(lines[5000:]))
    spec = fitted(cli, tmp_path, tmp_path / "first", *DISKSIM)
    with open_input(tmp_path / "second", columns=DISKSIM[1]) as capture:
        (prices,) = Assessment.on_disk(capture, str(tmp_path / "disk.toml"), None).requests.parts()
    print(name, spec["rpm"], spec["full_seek_ms"])
    for op, letter in (("read", "R"), ("write", "W")):
        real = sum(float(line.split()[4]) for line in lines[5000:] if line[0] == letter) / 1e6
        print(op, prices.filter(op=op)["seconds"].sum() / real)
        assert prices.filter(op=op)["seconds"].sum() == pytest.approx(real, rel=0.01)
    assert (spec["rpm"], spec["full_seek_ms"]) == pytest.approx((rpm, full_seek_ms), rel=0.15)


def test_a_recording_of_known_prices_gives_them_back(cli, tmp_path):
    draw = np.random.default_rng(1)
    sizes, writes = draw.choice([4096, 65536, 1 << 20], 600), draw.random(600) < 0.3
    micros = (np.where(writes, 2500, 900) + sizes / 150) * draw.normal(1, 0.03, 600)
    rows = zip(writes, draw.integers(0, 1 << 24, 600) * 4096, sizes, micros, strict=True)
    (trace := tmp_path / 'a "b".csv').write_text(
        "".join(
            f"{'RW'[int(write)]},{offset},{size},{time:.0f}\n" for write, offset, size, time in rows
        )
    )
    columns = ("--columns", "op,offset:bytes,size:bytes,latency:us")
    spec = fitted(cli, tmp_path, trace, *columns)
    assert (spec["medium"], spec["cache_segments"]) == ("remote", 0)
    assert spec["request_ms"] + spec["track_seek_ms"] == pytest.approx(0.9, rel=0.1)
    assert spec["transfer_mb_s"] == pytest.approx(150, rel=0.1)
    assert abs(spec["calibration"]["held_out_write_error"]) < 0.03
    report = cli("report", trace, *columns, "--disk", tmp_path / "disk.toml", "--json").json
    assert (report["model"]["basis"], report["model"]["medium"]) == ("calibrated", "remote")
    assert report["io"]["modelled_seconds"] == pytest.approx(micros.sum() / 1e6, rel=0.02)


@pytest.mark.parametrize(("op", "words"), [("R", "like a network volume"), ("W", "unknown kind")])
def test_what_does_not_rotate_is_not_called_a_drive(cli, tmp_path, op, words):
    """Every other request follows the last, and is quicker."""
    places = np.random.default_rng(1).integers(0, 1 << 24, 300) * 4096
    rows = (f"{op},{place},4096,1500\n{op},{place + 4096},4096,300\n" for place in places)
    (tmp_path / "a.csv").write_text("".join(rows))
    columns = "--columns=op,offset:bytes,size:bytes,latency:us"
    out = cli("calibrate", tmp_path / "a.csv", columns, "-o", tmp_path / "disk.toml").out
    assert words in " ".join(out.split())
    assert "rpm" not in out


def test_bad_input_gets_one_message_and_no_file(cli, tmp_path):
    output = ("-o", tmp_path / "disk.toml")
    cli("calibrate", FIXTURES / "format-1/bcc-xfs.seek", *output).assert_refused("a fit needs 200")
    cli("calibrate", FIXTURES / "freebsd-spools/summary.spool.xz", *output).assert_refused(
        "full mode"
    )
    cli("calibrate", tmp_path / "absent", *output).assert_refused("No such file")
    cli("calibrate", "/dev/null", *output).assert_refused("/dev/null", "Block device required")
    cli("calibrate", "/dev/shm", *output).assert_refused("no block device")
    cli("calibrate", "/dev/shm", "--budget=soon", *output).assert_refused("not a duration")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "disk.toml").touch()
    cli("calibrate", "/dev/shm", *output).assert_refused("exists")


@pytest.mark.live
@pytest.mark.extended
def test_a_drives_cache_is_found_without_a_write(cli, tmp_path, monkeypatch):
    drive = Figures(
        1e-4, 150e6, 60 / 7200, 1e-3, 8e-3, segments=6, ahead=512 << 10, behind=128 << 10
    )
    with tree_on_standin(ports_tree(0.01), drive) as timed, sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        timed.remount(["ro"])
        _, changes = counters(timed)
        spec = fitted(cli, tmp_path, timed.path, "--budget=15s", "--host=one")
        assert counters(timed)[1] == changes
        assert cli("score", timed.path, "--disk", tmp_path / "disk.toml").status == 0
    assert spec["medium"] == "rotating"
    assert 3 <= spec["cache_segments"] <= 12
    assert spec["calibration"]["source"] == f"one:{timed.device}"
    assert any(line.startswith("writes") for line in spec["calibration"]["not_learnt"])
