# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The flight recorder: what it keeps, how much room it takes, and what ends it."""

import signal
import subprocess
import sys
import time

import pytest

from seekscope import open_input
from seekscope.capture.writer import temporary_capture, write_capture
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record import flight
from seekscope.sources.record.session import recording
from seekscope.sources.spool.completions import IN_FLIGHT
from tests.support.spools import SECOND, io_record, line, records, spool_bytes, timed
from tests.support.stalls import stallable


def fly(directory, seconds, monkeypatch, *more, **options):
    """Feed it 20 requests for each of `seconds`. Return its capture, and its size after each."""
    monkeypatch.setattr(flight, "_PARSE_BYTES", 0)
    spool, sizes = flight.FlightSpool(directory, RecordOptions(**options)), []
    spool.write(spool_bytes(line("fact", "started", "2026-03-01T12:00:00Z"), *more, end=False))
    for second in range(1, seconds + 1):
        requests = (io_record(second * SECOND + n, second * 800 + 8 * n) for n in range(20))
        spool.write(records("io+", *requests).encode() + b"\n")
        sizes.append(sum(file.stat().st_size for file in directory.iterdir()))
    spool.add("end", (seconds + 1) * SECOND)
    return temporary_capture(lambda writer: spool.read(writer.add), "x"), sizes


def test_it_keeps_exactly_the_last_stretch_in_the_same_room(tmp_path, monkeypatch):
    old_loss = line("lost", SECOND, 2 * SECOND, "io", 7)
    capture, sizes = fly(tmp_path, 200, monkeypatch, old_loss, last=40)
    sectors = [second * 800 + 8 * n for second in range(161, 201) for n in range(20)]
    assert capture.table("io")["sector"].to_list() == sectors
    manifest = capture.manifest
    assert (manifest.seconds, manifest.complete, manifest.started[:19]) == (
        40,
        True,
        "2026-03-01T12:02:40",
    )
    assert max(sizes[120:]) < 1.1 * max(sizes[60:120])


@pytest.mark.parametrize("ends", [True, False])
def test_a_hang_triggers_it_and_is_kept_however_long_ago_it_began(tmp_path, monkeypatch, cli, ends):
    monkeypatch.setattr(flight, "_PARSE_BYTES", 0)
    monkeypatch.setattr(flight, "_AFTERMATH_SECONDS", 0)
    spool = flight.FlightSpool(tmp_path, RecordOptions(last=20, until_latency=1))
    spool.write(spool_bytes(records("io+", io_record(SECOND, 0, IN_FLIGHT)), end=False))
    assert "--until" in spool.trigger()
    for second in range(2, 100):
        spool.write(records("io+", io_record(second * SECOND, second * 8)).encode() + b"\n")
    if ends:
        spool.write(records("io+", io_record(SECOND, 0, 99 * SECOND)).encode() + b"\n")
    spool.add("stuck", 8, int(not ends))
    spool.add("end", 100 * SECOND)
    write_capture(tmp_path / "x.seek", lambda writer: spool.read(writer.add))
    report = cli("report", tmp_path / "x.seek", "--json").json
    assert (report["main_cause"], report["findings"][0]["cost_seconds"]) == ("disk-stall", 99)
    assert report["io"]["requests"] == 21


def test_a_slow_discard_does_not_trigger_it(tmp_path, monkeypatch):
    monkeypatch.setattr(flight, "_PARSE_BYTES", 0)
    monkeypatch.setattr(flight, "_AFTERMATH_SECONDS", 0)
    spool = flight.FlightSpool(tmp_path, RecordOptions(last=20, until_latency=1))
    spool.write(spool_bytes(timed(SECOND, 0, 9 * SECOND, "D"), end=False))
    assert spool.trigger() is None


def test_a_limit_on_size_shortens_the_stretch_and_says_so(tmp_path, monkeypatch):
    capture, sizes = fly(tmp_path, 100, monkeypatch, last=80, max_size=20_000)
    assert max(sizes) <= 20_000
    assert capture.row_count("io") == pytest.approx(20 * capture.manifest.seconds, abs=20)
    assert (capture.manifest.seconds < 80, capture.table("io")["sector"][-1]) == (True, 80_152)
    assert "--max-size" in capture.manifest.warnings[0]


@pytest.mark.parametrize(
    "flags", [["--until", "latency>1s"], ["--last", "5m", "--until", "latency"], ["--last", "0"]]
)
def test_bad_flags_are_refused(cli, tmp_path, flags):
    cli("record", tmp_path, "-o", tmp_path / "x.seek", *flags).assert_refused("--last")


@pytest.mark.live
def test_a_stall_ends_it_and_is_in_the_capture(cli, tmp_path):
    options = RecordOptions(probes=("io",), duration=0, last=6, until_latency=0.8)
    with (
        stallable() as (scratch, stall),
        recording(scratch.path, tmp_path / "x.seek", options) as session,
    ):
        stall(0.1)
        assert not session.wait(2.5)
        stopwatch = stall(1.2)
        assert session.wait(20)
    report = cli("report", tmp_path / "x.seek", "--json").json
    assert (report["main_cause"], report["complete"]) == ("disk-stall", True)
    assert report["io"]["latency"]["max"] == pytest.approx(stopwatch, rel=0.2)
    assert "triggered" in [notice["code"] for notice in report["notices"]]


@pytest.mark.live
def test_a_signal_writes_the_stretch_and_leaves_nothing_else(scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "seekscope", "record", scratch.path, "--probes", "io"]
    command += ["--last", "1s", "-o", tmp_path / "x.seek"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        next(each for each in recorder.stderr if each.startswith(b"Recording"))
        time.sleep(1.5)
        recorder.send_signal(signal.SIGUSR1)
        assert b"Wrote" in recorder.stderr.read()
    assert [file.name for file in tmp_path.iterdir()] == ["x.seek"]
    assert open_input(tmp_path / "x.seek").manifest.seconds == 1
