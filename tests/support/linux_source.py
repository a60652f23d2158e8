# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Debian's source of Linux as a git repository, made once in the cache."""

import fcntl
import subprocess
import tempfile
from pathlib import Path

from tests.support.guests import CACHE
from tests.support.needs import need_tools

_PACKAGE = "linux-source-6.1"


def git(tree, *arguments):
    identity = ["-c", "user.name=seekscope", "-c", "user.email=seekscope@example.org"]
    command = ["git", "-C", tree, *identity, "-c", "gc.auto=0", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def linux_repository():
    """It has one commit, and no files checked out."""
    need_tools("apt-get", "git", "gcc", "make", "flex", "bison", "bc", "pahole", "bpftrace")
    home = CACHE / _PACKAGE
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{_PACKAGE}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                _import(Path(work))
                home.mkdir()
                Path(work, _PACKAGE, ".git").rename(home / ".git")
    return home


def _import(work):
    def run(*command):
        subprocess.run(command, cwd=work, check=True, capture_output=True)

    run("apt-get", "download", _PACKAGE)
    run("dpkg-deb", "--extract", next(work.glob("*.deb")), "deb")
    run("tar", "-xf", f"deb/usr/src/{_PACKAGE}.tar.xz")
    git(work / _PACKAGE, "init")
    git(work / _PACKAGE, "-c", "core.compression=1", "add", "--force", "--all")
    git(work / _PACKAGE, "commit", "-m", "Linux 6.1")
