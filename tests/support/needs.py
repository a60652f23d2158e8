# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What tests need from the machine. A test skips without it, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"


def need(condition, reason):
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test, but it {reason}", pytrace=False)
    pytest.skip(reason)


def need_tools(*names):
    for name in names:
        need(shutil.which(name), f"needs {name}")


def need_live():
    need(os.geteuid() == 0, "needs root")
    need(os.path.exists("/dev/loop-control"), "needs loop devices")
    need_tools("bpftrace", "losetup", "mkfs.ext4", "mkfs.xfs")


def shared(relative):
    """A file of the reference data that may lie beside the checkout. It is not the project's."""
    path = Path(os.environ.get("SEEKSCOPE_TEST_DATA", REPOSITORY.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"needs the reference file {relative}; SEEKSCOPE_TEST_DATA names its folder")
    return path
