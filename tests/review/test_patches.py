# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Real ext4 patches, each reviewed with one command on Debian's source of Linux 6.1."""

import re

import pytest

from tests.support.linux_source import linux_repository
from tests.support.needs import REPOSITORY

pytestmark = [pytest.mark.guest, pytest.mark.extended, pytest.mark.timeout(7200)]

# Each with the main causes that would be true of it. They check the verdict's rule, so never tune
# it on them. docs/accuracy.md says which of them are held out.
REGRESSIONS = {
    "spread-directories": {"inodes", "directories"},
    "one-block-in-eight": {"data"},
    "uncached-absent-names": {"absent names"},
    "no-locality-preallocation": {"data"},
    "extra-flush": {"flushes"},
    "rotate-file-inodes": {"inodes"},
    "write-on-close": {"data"},
}
CASE_STUDY = "uncached-absent-names"


@pytest.fixture
def review(cli, tmp_path):
    def run(name):
        patch, reply = REPOSITORY / f"contrib/patches/ext4-{name}.patch", tmp_path / "reply.txt"
        source = ["--tree", linux_repository(), "--mbox", patch]
        outcome = cli("review", *source, "--scale", 0.05, "--text", reply, "--json")
        (tmp_path / "review.json").write_text(outcome.out)
        print(reply.read_text() if outcome.out else outcome.err)
        return outcome

    return run


def assert_caught(review, name):
    outcome = review(name)
    assert (outcome.status, outcome.json["faults"]["candidate"]) == (1, [])
    assert {totals["main_cause"] for totals in outcome.json["totals"]} & REGRESSIONS[name]


@pytest.mark.parametrize("name", [name for name in REGRESSIONS if name != CASE_STUDY])
def test_a_regression_is_caught_with_its_cause(review, name):
    assert_caught(review, name)


def test_the_case_studys_patch_is_caught_with_the_reply_shown(review, tmp_path):
    def wording(text):
        return " ".join(re.sub(r"\d[\d,.]*", "N", text).split())

    page = (REPOSITORY / "docs/case-studies.md").read_text()
    (shown,) = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert_caught(review, CASE_STUDY)
    assert wording((tmp_path / "reply.txt").read_text()).startswith(wording(shown))


def test_a_kernel_warning_fails_the_candidate(review):
    outcome = review("warn-in-rmdir")
    assert outcome.status == 1
    assert "ext4_rmdir" in outcome.json["faults"]["candidate"][0]


@pytest.mark.parametrize("name", ["lookup", "readdir", "fsync", "allocator"])
def test_a_harmless_patch_passes(review, name):
    outcome = review(f"harmless-{name}")
    assert (outcome.status, outcome.json["verdict"]) == (0, "no-difference")
