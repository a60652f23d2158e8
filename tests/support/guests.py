# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Guests for tests, with the kernels and tracers that scripts/fetch-kernels has fetched."""

import contextlib
import fcntl
import os
from pathlib import Path

from seekscope.lab.guest import Guest
from seekscope.lab.kernels import open_kernel
from seekscope.lab.qemu import Hardware, kvm_offered
from tests.support.needs import need, need_tools

SCRATCH_DISK = "/dev/vda"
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


@contextlib.contextmanager
def debian_guest(suite="stock", *, disk_size=2 << 30, own_clock=False, hardware=(), **settings):
    """A guest with more `hardware`, given as arguments for QEMU.

    With `own_clock`, an emulated one counts a nanosecond for each instruction. Otherwise, on a busy
    host, timers and polling loops leave the job no time.
    """
    clock = ["-icount", "shift=0"] if own_clock and not kvm_offered() else []
    with open_kernel(kernel_tree(suite)) as kernel:
        disks = Hardware(disk_sizes=[disk_size])
        yield Guest(kernel=kernel, hardware=disks, more_arguments=[*clock, *hardware], **settings)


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
