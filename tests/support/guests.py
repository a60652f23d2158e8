# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Guests for tests, with the kernels and tracers that scripts/fetch-kernels has fetched."""

import contextlib
import fcntl
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.lab.guest import Guest
from seekscope.lab.kernels import open_kernel
from tests.support.needs import need, need_tools

CACHE = Path(
    os.environ.get("SEEKSCOPE_TEST_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seekscope"
)


def _fetched(kind, suite):
    path = CACHE / kind / suite
    need(path.is_dir(), f"needs scripts/fetch-kernels{'' if suite == 'stock' else ' --all'}")
    return path


def kernel_tree(suite="stock"):
    """The unpacked kernel package of "stock", "trixie" or "sid"."""
    need_tools("qemu-system-x86_64", "busybox")
    return _fetched("kernels", suite)


def launcher(suite):
    """The directory that holds the bpftrace of "trixie" or "sid"."""
    return _fetched("bpftrace", suite) / "launcher"


def use_bpftrace(suite):
    """A line of a job that puts the bpftrace of `suite` first on its PATH."""
    if suite == "stock":
        need_tools("bpftrace")
        return ""
    return f"PATH='{launcher(suite)}':$PATH\n"


@dataclass(kw_only=True)
class _DebianGuest(Guest):
    # Under emulation, count a nanosecond for each instruction instead of following the host's
    # clock. Otherwise, on a busy host, timers and polling loops leave the job no time.
    own_clock: bool = False
    hardware: Sequence[str] = ()  # More arguments for QEMU.

    def _command(self, *arguments, emulated):
        clock = ["-icount", "shift=0"] if emulated and self.own_clock else []
        return [*super()._command(*arguments, emulated=emulated), *clock, *self.hardware]


@contextlib.contextmanager
def debian_guest(suite="stock", **settings):
    with open_kernel(kernel_tree(suite)) as kernel:
        yield _DebianGuest(kernel=kernel, **settings)


def run_job(script, shared, suite="stock", *, timeout=800, **settings):
    """Run `script` under `sh -e` in a guest, in `shared`. It must succeed."""
    with debian_guest(suite, **settings) as guest:
        result = guest.run(f"set -e\n{script}", shared, timeout=timeout)
    assert result.status == 0, result.output + result.console
    return result


def made_once(tmp_path_factory, name, make):
    """The directory that `make(directory)` filled, once for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    directory, done = base / name, base / f"{name}.done"
    with (base / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not directory.exists():
            directory.mkdir()
            make(directory)
            done.touch()
    assert done.exists(), f"making {name} failed in an earlier test"
    return directory
