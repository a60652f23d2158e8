# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The journal of `fix --apply`, against a sysctl that keeps its values in files."""

import os

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.fix.journal import apply_entries, plan_entries, undo_journal
from seekscope.remedies.actions import SetSysctl
from seekscope.remedies.remedy import Remedy

SYSCTL = """#!/bin/sh
cd "$(dirname "$0")" || exit
[ "$1" != -n ] || exec cat "$3"
[ ! -e "${1%=*}.locked" ] || { echo "permission denied" >&2; exit 1; }
echo "${1#*=}" >"${1%=*}"
"""


@pytest.fixture
def knobs(tmp_path, monkeypatch):
    (tmp_path / "sysctl").write_text(SYSCTL)
    (tmp_path / "sysctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in ("mock.a", "mock.b"):
        (tmp_path / name).write_text("100\n")
    return tmp_path


def values(knobs):
    return [int((knobs / name).read_text()) for name in ("mock.a", "mock.b")]


def apply(knobs, a, b):
    actions = [SetSysctl("mock.a", a), SetSysctl("mock.b", b)]
    entries = plan_entries([Remedy(id="mock", summary="", action=action) for action in actions])
    apply_entries(entries, knobs / "journal")
    return entries


def test_undo_goes_back_through_several_applies(knobs):
    apply(knobs, 50, 60)
    assert len(apply(knobs, 10, 60)) == 1
    assert values(knobs) == [10, 60]
    assert (knobs / "journal").stat().st_mode & 0o077 == 0
    undo_journal(knobs / "journal")
    assert values(knobs) == [100, 100]
    with pytest.raises(SeekscopeError, match="nothing to undo"):
        undo_journal(knobs / "journal")


def test_a_failed_apply_changes_nothing(knobs):
    (knobs / "mock.b.locked").touch()
    with pytest.raises(SeekscopeError, match="permission denied"):
        apply(knobs, 50, 60)
    assert values(knobs) == [100, 100]
    assert not (knobs / "journal").exists()


def test_a_later_change_by_someone_else_is_left_alone(knobs):
    apply(knobs, 50, 60)
    (knobs / "mock.a").write_text("7\n")
    assert undo_journal(knobs / "journal").left_alone == ["mock.a has since been set to 7"]
    assert values(knobs) == [7, 100]


def test_what_cannot_be_put_back_waits_for_another_undo(knobs):
    apply(knobs, 50, 60)
    (knobs / "mock.b.locked").touch()
    with pytest.raises(SeekscopeError, match="1 of the settings"):
        undo_journal(knobs / "journal")
    assert values(knobs) == [100, 60]
    (knobs / "mock.b.locked").unlink()
    undo_journal(knobs / "journal")
    assert values(knobs) == [100, 100]


@pytest.mark.parametrize("text", [b"", b"my notes", b"\xff\xfe", b'{"format": 2, "entries": []}'])
def test_another_file_is_never_taken_for_a_journal(knobs, text):
    (knobs / "journal").write_bytes(text)
    with pytest.raises(SeekscopeError, match="journal"):
        apply(knobs, 50, 60)
    assert (knobs / "journal").read_bytes() == text
    assert values(knobs) == [100, 100]
