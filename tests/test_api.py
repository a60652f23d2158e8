# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The Python API, and the published schema of the report's JSON."""

import json
import subprocess
import sys

import jsonschema
import msgspec
import pytest

import seekscope
from tests.support.needs import FIXTURES, REPOSITORY

SCHEMA = REPOSITORY / "docs/report.schema.json"
SCATTERED = REPOSITORY / "contrib/captures/scattered.seek"
INPUTS = [
    SCATTERED,
    FIXTURES / "format-1/dead-tracer.seek",
    FIXTURES / "format-2/bcc-xfs.spool",
    FIXTURES / "freebsd-spools/summary.spool.xz",
    FIXTURES / "lookups/nfs-default.spool.xz",
    FIXTURES / "lookups/bad-habits.spool.xz",
    FIXTURES / "inputs/fio-iolog.log",
]


def test_the_schema_is_current():
    made = subprocess.check_output([sys.executable, REPOSITORY / "scripts/schema.py"])
    assert json.loads(made) == json.loads(SCHEMA.read_text()), "run scripts/schema.py"


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.name)
def test_the_json_fits_the_schema_and_is_what_the_api_returns(cli, path):
    printed = cli("report", path, "--json")
    jsonschema.validate(printed.json, json.loads(SCHEMA.read_text()))
    saved, report = msgspec.json.decode(printed.out, type=seekscope.Report), seekscope.analyse(path)
    assert (report.verdict, report.source, report.notices) == (
        saved.verdict,
        saved.source,
        saved.notices,
    )


def test_findings_and_blame_of_an_open_capture():
    with seekscope.open_input(SCATTERED) as capture:
        report = seekscope.analyse(capture, disk="hdd")
        moves = capture.table("io").filter(op="read").height
    assert (report.io.reads, report.model.name) == (moves, "hdd")
    assert report.findings[0].fixes[0].id == "clear-top-directories"
    assert report.blame.subtrees[0].name.startswith("ports/cat")


@pytest.mark.live
def test_a_tree_is_scored_in_silence(scratch, capfd):
    (top := scratch.path / "tree").mkdir()
    for number in range(7):
        (top / str(number)).write_bytes(bytes(5000))
    layout = seekscope.score_tree(top).layout
    assert (layout.files, layout.bytes, capfd.readouterr()) == (7, 35_000, ("", ""))


@pytest.mark.parametrize("function", [seekscope.analyse, seekscope.score_tree])
@pytest.mark.parametrize(("path", "disk"), [("", None), ("/no/such", None), (SCATTERED, "floppy")])
def test_bad_input_raises_the_one_error(function, path, disk):
    with pytest.raises(seekscope.SeekscopeError):
        function(path, disk=disk)


def test_a_misused_capture_is_not_called_damaged():
    with seekscope.open_input(SCATTERED) as capture:
        assert capture.table("io", ["time", "time"]).columns == ["time"]
        with pytest.raises(seekscope.SeekscopeError, match="no column 'nope'"):
            capture.table("io", ["nope"])
    with pytest.raises(seekscope.SeekscopeError, match="is closed"):
        seekscope.analyse(capture)
