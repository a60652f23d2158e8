# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The same blocks in each renderer."""

import os
import shutil
import subprocess
import sys

import pytest

from seekscope.render.blocks import (
    Bar,
    Facts,
    Listing,
    Paragraph,
    Section,
    ShellCommand,
    Sparkline,
    Stack,
)
from seekscope.render.markdown import markdown_lines
from seekscope.render.terminal import print_blocks
from tests.support.needs import REPOSITORY

ODD = "[red]*a*<b>|@me"
TABLE = Listing(["Name", "Time", ""], [[ODD, "5 s", Bar(0.5, columns=4)]])


def test_a_terminal_keeps_text_as_text_and_a_command_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    command = "tar " + "word " * 20 + "end"
    stack = Stack([Paragraph(("Fix: ", Sparkline([0, None, 1]))), ShellCommand(command)])
    print_blocks([Section("Title", [TABLE, None, stack]), None, Facts([("Label", ODD)])])
    assert [line.rstrip() for line in capsys.readouterr().out.splitlines()] == [
        "Title",
        "  Name             Time",
        f"  {ODD}   5 s  ██",
        "",
        "  Fix: ▁ █",
        f"    {command}",
        "",
        f"Label             {ODD}",
    ]


def test_markdown_escapes_text_and_aligns_figures():
    assert markdown_lines(TABLE) == [
        "| Name | Time |  |",
        "|---|--:|---|",
        "| &#91;red&#93;&#42;a&#42;&#60;b&#62;&#124;&#64;me | 5 s |  |",
    ]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_an_ascii_locale_loses_no_letter(tmp_path, flags):
    capture = shutil.copy(REPOSITORY / "contrib/captures/together.seek", tmp_path / "é.seek")
    done = subprocess.run(
        [sys.executable, "-m", "seekscope", "report", capture, capture, *flags],
        env=os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "200"},
        capture_output=True,
        check=True,
    )
    assert ("é.seek" if flags else r"\xe9.seek") in done.stdout.decode()
