# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import pytest

from seekscope.capture.writer import save_capture
from tests.support.needs import REPOSITORY
from tests.support.requests import requests_capture


@pytest.fixture
def saved(tmp_path):
    def save(name, *arguments, change=None, **columns):
        capture = requests_capture(*arguments, **columns)
        for key, value in (change or {}).items():
            setattr(capture.manifest, key, value)
        save_capture(capture, tmp_path / name)
        return tmp_path / name

    return save


def test_json_keeps_the_contract(cli, saved):
    report = cli("report", saved("a.seek", [0, 800]), "--json").json
    assert (report["schema"], report["mode"], report["lost_events"]) == (1, "full", 0)
    assert report["model"] == {
        "name": "hdd",
        "span_bytes": 4 * 10**12,
        "medium": "rotating",
        "basis": "default",
    }
    assert [report[key] for key in ("layout", "alloc", "names", "findings")] == [None] * 3 + [[]]
    assert report["not_recorded"] == {}
    assert {*report["io"]["seek_bytes"]} == {"mean", "median", "p99"}
    assert {
        "requests",
        "reads",
        "writes",
        "seeks",
        "modelled_seconds",
        "dynamic_layout_score",
        "devices",
    } <= {*report["io"]}


def test_the_terminal_leads_with_the_verdict_fits_80_columns_and_keeps_names_as_text(cli, saved):
    out = cli("report", saved("a.seek", [0, 800], comm=b"[red]\x1b[2J\xff" + b"x" * 200)).out
    assert out.startswith("2 requests take")
    assert "(modelled on hdd; range " in out
    assert r"[red]\x1b[2J\xff" in out
    assert max(map(len, out.splitlines())) <= 80


def test_the_default_report_fits_a_screen_and_details_has_the_rest(cli):
    command = ["report", REPOSITORY / "contrib/captures/scattered.seek", "--disk", "hdd"]
    brief, whole = cli(*command).out, cli(*command, "--details").out
    assert len(brief.splitlines()) <= 24
    assert ("read-order (low)" in brief, "read-order: low" in whole) == (True, True)
    assert (brief.count("Fix: "), "Free space" in brief, "Free space" in whole) == (1, False, True)
    assert " \n" not in whole


def test_an_empty_recording_says_what_to_try(cli, saved):
    outcome = cli("report", saved("a.seek", []))
    assert outcome.status == 0
    assert outcome.out.startswith("Nothing happened")


def test_a_loss_forbids_a_clean_verdict_and_a_clean_pass(cli, saved):
    capture = saved("a.seek", [0, 8], change={"lost_events": 7})
    assert "7 events were lost" in cli("report", capture, "--json").json["verdict"]
    outcome = cli("report", capture, "--fail-on", "any")
    assert outcome.status == 1
    assert "lost" in outcome.err


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("io.seeks>1", 1),
        ("io.seeks > 2", 0),
        ("dynamic_layout_score<0.5", 1),
        ("nfs-chatter", 0),  # It cannot apply to a disk.
        ("high", 1),  # No rule can fire on requests alone.
        ("dir-scatter", 1),
    ],
)
def test_fail_on(cli, saved, condition, status):
    assert cli("report", saved("a.seek", [0, 800, 0]), "--fail-on", condition).status == status


@pytest.mark.parametrize("condition", ["dir-scater", "slowdown>2", "io.nonsense<1", "io.seeks=2"])
def test_a_condition_that_cannot_be_checked_is_no_pass(cli, saved, condition):
    cli("report", saved("a.seek", [0]), "--fail-on", condition).assert_refused("--fail-on")


def test_several_captures_are_ranked(cli, saved):
    calm, busy = saved("calm.seek", [0, 8, 16]), saved("busy.seek", [0, 1 << 30, 0])
    ranked = cli("report", calm, busy, "--json").json["reports"]
    assert [report["source"]["name"] for report in ranked] == [str(busy), str(calm)]
    out = "".join(cli("report", calm, busy).out.split())
    assert out.rindex("busy.seek") < out.rindex("calm.seek")


def test_bad_input_gets_one_message(cli, saved, tmp_path):
    capture = saved("a.seek", list(range(999)))
    (tmp_path / "cut.seek").write_bytes(capture.read_bytes()[:-50])
    (tmp_path / "folder").mkdir()
    cli("report", tmp_path / "cut.seek").assert_refused("damaged", "Copy it again")
    cli("report", tmp_path / "none.seek").assert_refused("No such file")
    cli("report", tmp_path / "folder").assert_refused("seekscope score")
    cli("report", capture, "--disk", "floppy").assert_refused("barracuda-2lp")
