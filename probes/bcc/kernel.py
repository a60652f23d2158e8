# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the bcc programs need from the system: bcc, kernel headers, a clock and shared maps."""

from __future__ import annotations

import mmap
import os
import time
from pathlib import Path
from typing import Any

__all__ = [
    "UnusableError",
    "check",
    "load",
    "mapped",
    "now",
    "possible_cpus",
    "queue_capacity",
    "skipped_events",
]

_GENERATED = ("generated", "generated/uapi")


class UnusableError(Exception):
    """bcc cannot run here. The message's second line, if it has one, is the remedy."""


def now() -> int:
    """The time on the probes' clock."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def possible_cpus() -> int:
    """One more than the highest number that a CPU can have."""
    ranges = Path("/sys/devices/system/cpu/possible").read_text()
    return int(ranges.replace("-", ",").split(",")[-1]) + 1


def queue_capacity(disk: int) -> int:
    """How many requests a disk can have on their way. It is 0 for one that has no queue."""
    directory = Path(f"/sys/dev/block/{disk >> 20}:{disk & 0xFFFFF}")
    queues = len(list(directory.glob("mq/*")))
    return queues and queues * int((directory / "queue/nr_requests").read_text())


def check() -> str:
    """Return bcc's name and version, if there are headers to compile with."""
    version = _bcc().__version__
    _header_trees()
    return f"bcc {version}"


def load(source: Path, defines: dict[str, object]) -> Any:
    """Compile `source` and attach its probes."""
    flags = [f"-I{source.parent}", *(f"-D{name}={value}" for name, value in defines.items())]
    trees = _header_trees()
    if trees:
        common, build = trees
        os.environ["BCC_KERNEL_SOURCE"] = str(common)
        # bcc takes one tree and Debian splits it in two. Search paths merge them with no copy.
        for include in [build / "include", *build.glob("arch/*/include")]:
            flags += [f"-I{include}", *(f"-I{include / part}" for part in _GENERATED)]
    try:
        return _bcc().BPF(text=source.read_bytes(), cflags=flags)
    except Exception as error:  # bcc raises nothing narrower.
        raise UnusableError(f"bcc could not load {source.name}: {error}") from error


def mapped(table: Any) -> mmap.mmap:
    """Map an array that was declared with BPF_F_MMAPABLE."""
    # bcc's own description of a value is too small where it holds an array of arrays.
    return mmap.mmap(table.map_fd, _fact(table.map_fd, "value_size") * table.max_entries)


def skipped_events(program: Any, event: str) -> int:
    """How often the kernel skipped the probe of `event`, as another was running on that CPU.

    Those are events of any disk. Kernels before 6.7 do not count them.
    """
    return _fact(program.funcs[f"tracepoint__block__{event}".encode()].fd, "recursion_misses")


def _fact(descriptor: int, name: str) -> int:
    for line in Path(f"/proc/self/fdinfo/{descriptor}").read_text().splitlines():
        key, _, value = line.partition(":")
        if key == name:
            return int(value)
    return 0


def _bcc() -> Any:
    remedy = "Install the system's package: python3-bpfcc (Debian, Ubuntu) or python3-bcc"
    try:
        import bcc
    except (ImportError, OSError) as error:
        raise UnusableError(f"bcc is not installed\n{remedy}") from error
    if not hasattr(bcc, "BPF"):
        raise UnusableError(f"the module bcc is PyPI's unrelated package\n{remedy}")
    return bcc


def _header_trees(root: Path = Path("/")) -> tuple[Path, Path] | None:
    """Another kernel's common and generated headers, or None if bcc will find this kernel's."""
    own = root / "lib/modules" / os.uname().release / "build"
    packed = root / "sys/kernel/kheaders.tar.xz"
    if own.is_dir() or packed.exists() or "BCC_KERNEL_SOURCE" in os.environ:
        return None
    builds = [*root.glob("usr/src/linux-headers-*"), *root.glob("usr/src/kernels/*")]
    for build in sorted(builds, reverse=True):
        if not (build / "include/generated/autoconf.h").exists():
            continue
        # Debian names the shared half after the release, with "common" for the flavour.
        halves = [
            half
            for half in builds
            if half.name.endswith("-common") and build.name.startswith(half.name[: -len("common")])
        ]
        for common in [build, *halves]:
            if (common / "include/linux/kconfig.h").exists():
                return common, build
    raise UnusableError(
        "bcc has no kernel headers\nInstall those of any kernel: linux-headers-generic "
        "(Debian, Ubuntu) or kernel-devel"
    )
