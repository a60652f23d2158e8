# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An incomplete capture, or one that lacks the evidence, gives no all-clear anywhere."""

import json
import re

import pytest

from seekscope.capture.notices import NoticeCode
from seekscope.capture.writer import save_capture
from seekscope.sources.open import open_input
from tests.support.needs import FIXTURES, REPOSITORY
from tests.support.patterns import tree_capture
from tests.support.spools import line, request, spool, spool_bytes

FREEBSD = FIXTURES / "freebsd-spools"
QUIET = [line("probe", "alloc", "full"), request(10, 0), request(20, 8)]
DIED = "The io probe ended early, with status 137, so its figures are incomplete: no reason."
FAULTS = {
    "cut": (spool_bytes(*QUIET, end=False), "the input was cut short"),
    "died": (
        spool_bytes(*QUIET, line("warning", "Reworded.", "probe-died", "io")),
        "io probe died",
    ),
    "died in 0.1.0": (spool_bytes(*QUIET, line("warning", DIED)), "io probe died"),
    "frozen": (spool_bytes(*QUIET, "alive\tio", *["tick\t"] * 6), "io probe fell silent"),
    "garbled": (spool_bytes(*QUIET, request("junk", 16)), "the input is damaged"),
    "lost": (spool_bytes(*QUIET, line("lost", 11, 12, "io", 3)), "3 events were lost"),
}


@pytest.fixture
def whole(tmp_path):
    (tmp_path / "whole.spool").write_bytes(spool_bytes(*QUIET))
    return tmp_path / "whole.spool"


@pytest.fixture(params=FAULTS)
def faulty(request, tmp_path):
    """A capture that was saved from a spool with a fault, and the words for that fault."""
    data, reason = FAULTS[request.param]
    (tmp_path / "faulty.spool").write_bytes(data)
    with open_input(tmp_path / "faulty.spool") as capture:
        save_capture(capture, tmp_path / "faulty.seek")
    return tmp_path / "faulty.seek", reason


def test_the_whole_twin_passes(cli, whole):
    outcome = cli("report", whole, "--fail-on", "any", "--json")
    assert (outcome.status, outcome.json["complete"]) == (0, True)
    assert "no costly fault was found" in outcome.json["verdict"]


@pytest.mark.parametrize("condition", ["any", "io.seeks>5"])
def test_report_gives_no_verdict_and_passes_no_gate(cli, faulty, condition):
    path, reason = faulty
    outcome = cli("report", path, "--fail-on", condition, "--json")
    assert (outcome.status, outcome.json["complete"]) == (1, False)
    assert reason in outcome.err
    assert outcome.json["verdict"].startswith("At least 2 requests")
    assert outcome.json["verdict"].endswith(f"{reason}, so there is no verdict.")


def test_a_ranking_a_page_and_fix_say_so(cli, faulty, whole, tmp_path):
    path, reason = faulty
    rows = cli("report", path, whole, "--html", tmp_path / "page.html").out.split("\n\n")[0]
    assert sorted(re.findall(r"(?m)(none|unknown) *$", rows)) == ["none", "unknown"]
    assert re.search(f"Unknown, as [a-z ]*{reason}", (tmp_path / "page.html").read_text())
    fixes = cli("fix", path, "--json").json
    assert not fixes["complete"]
    assert reason in fixes["warnings"][-1]


def test_compare_judges_nothing(cli, faulty, tmp_path):
    path, reason = faulty
    for side, last in (("a", 8), ("b", 8_000_000)):
        (tmp_path / side).mkdir()
        for run in range(3):
            save_capture(
                spool(request(10, 0), request(20, last + run)), tmp_path / side / f"{run}.seek"
            )
    metrics = cli("compare", tmp_path / "a", tmp_path / "b", "--json").json["metrics"]
    assert any(metric["significant"] for metric in metrics)

    path.rename(tmp_path / "a/3.seek")
    result = cli("compare", tmp_path / "a", tmp_path / "b", "--json").json
    assert {metric["significant"] for metric in result["metrics"]} == {None}
    assert not result["complete"]
    assert reason in " ".join(result["warnings"])
    assert not re.search(r"\d%(?! confidence)", cli("compare", tmp_path / "a", tmp_path / "b").out)


def test_spools_that_were_joined_are_refused(cli, whole):
    whole.write_bytes(whole.read_bytes() * 2)
    cli("report", whole).assert_refused("holds several spools")


def test_a_bench_result_of_0_1_0_with_a_dead_tracer_is_not_judged(cli, tmp_path):
    document = json.loads((FIXTURES / "format-1/bench.json").read_text())
    document["runs"][1]["warnings"] = [DIED]
    (tmp_path / "dead.json").write_text(json.dumps(document))
    result = cli("compare", FIXTURES / "format-1/bench.json", tmp_path / "dead.json", "--json").json
    assert {metric["significant"] for metric in result["metrics"]} == {None}


def test_a_capture_of_0_1_0_with_dead_tracers_passes_no_gate(cli):
    outcome = cli("report", FIXTURES / "format-1/dead-tracer.seek", "--fail-on", "any", "--json")
    assert outcome.status == 1
    codes = {(notice["code"], notice["probe"]) for notice in outcome.json["notices"]}
    assert codes >= {("probe-died", "io"), ("probe-died", "alloc")}


@pytest.mark.parametrize(
    "lines",
    [
        ["alive\tio", *["tick\t", "alive\tio"] * 9],
        ["alive\tio", *(each for n in range(9) for each in ("tick\t", request(30 + n, 0)))],
        ["alive\tio", "exit\tio", *["tick\t"] * 9],
        ["tick\t"] * 9,
    ],
    ids=["idle", "catching up", "between two tracers", "no heartbeat"],
)
def test_a_quiet_tracer_is_not_a_silent_one(lines):
    manifest = spool(*QUIET, *lines).manifest
    assert (manifest.complete, manifest.skipped) == (True, {})


def test_only_the_counts_of_the_probe_that_lost_events_are_lower_bounds(cli, tmp_path):
    created = line("alloc", 15, 1, "tar", "inode", 12, 2, "file")
    (tmp_path / "x.spool").write_bytes(spool_bytes(*QUIET, created, "@sent_alloc: 5"))
    text = cli("report", tmp_path / "x.spool", "--details").out
    assert re.search("Allocated +at least 1 inode", text)
    assert re.search("Reads +2 ", text)
    gates = {"io.reads>9": 0, "io.reads>1": 1, "alloc.inodes>9": 1, "any": 1}
    for gate, status in gates.items():
        assert cli("report", tmp_path / "x.spool", "--fail-on", gate).status == status


def test_a_page_tells_not_checked_from_none(cli, whole, tmp_path):
    cli(
        "report",
        REPOSITORY / "contrib/captures/scattered.seek",
        whole,
        "--html",
        tmp_path / "page.html",
    )
    after = (
        (tmp_path / "page.html")
        .read_text()
        .split('id="findings"')[1]
        .split("</section>")[0]
        .split("After")[1]
    )
    assert re.search("Not checked, as there is no scan[^<]*dir-scatter", after)


def test_a_finding_that_was_not_checked_passes_no_gate(cli, whole):
    outcome = cli("report", whole, "--fail-on", "dir-scatter", "--json")
    assert outcome.status == 1
    assert outcome.json["not_checked"]["dir-scatter"] in outcome.err


def test_lookups_through_nullfs_are_unknown(cli):
    outcome = cli("report", FREEBSD / "null-names.spool.xz", "--fail-on", "any", "--json")
    assert (outcome.status, outcome.json["names"]) == (1, None)
    assert "record /mnt/t" in outcome.json["verdict"]


def test_dead_time_in_summary_mode_has_no_known_cause(cli):
    dead = cli("report", FREEBSD / "summary.spool.xz", "--json").json["dead_time"]
    assert dead["seconds"] > 1
    assert (dead["disk_seconds"], dead["unexplained_seconds"]) == (None, None)
    assert "anything else" not in cli("report", FREEBSD / "summary.spool.xz", "--details").out


def test_a_stripe_says_why_it_has_no_blame(cli):
    text = cli("report", FREEBSD / "stripe-make.spool.xz", "--details").out
    assert re.search("Blame\n +Not possible +the file system's place on its disks", text)


def test_the_page_shows_no_gain_from_an_incomplete_recording(cli, faulty, tmp_path):
    before = REPOSITORY / "contrib/captures/scattered.seek"
    cli("report", before, faulty[0], "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<b>2 (incomplete)</b>" in page
    assert 'class="change"' not in page


def test_an_overflow_of_ftraces_buffer_is_incomplete(cli, tmp_path):
    (tmp_path / "trace").write_text(
        "# entries-in-buffer/entries-written: 1/900000   #P:2\n"
        "dd-7 [000] ..... 5.000001: block_rq_issue: 8,0 R 4096 () 2048 + 8 [dd]\n"
    )
    outcome = cli("report", tmp_path / "trace", "--fail-on", "io.requests>1000", "--json")
    assert (outcome.status, outcome.json["complete"]) == (1, False)


def test_a_scan_that_missed_directories_shows_no_gain(cli, tmp_path):
    whole, part = (
        tree_capture({b"etc": [b"a", b"b"], b"var": names}, traced=False)
        for names in ([b"c", b"d", b"e"], [])
    )
    part.manifest.warn(NoticeCode.UNREADABLE, "1 directory could not be read.")
    paths = tmp_path / "whole.seek", tmp_path / "part.seek"
    for capture, path in zip((whole, part), paths, strict=True):
        capture.manifest.source, capture.manifest.probes = "scan", ["layout"]
        save_capture(capture, path)
    cli("report", *paths, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ("(incomplete)" in page, "After is" in page) == (True, False)
    assert "so the change is unknown" in " ".join(cli("compare", *paths).out.split())
