# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the bcc programs need from the system: bcc, kernel headers, a clock and shared maps."""

from __future__ import annotations

import contextlib
import functools
import mmap
import os
import re
import time
from pathlib import Path
from typing import Any

_GENERATED_HEADERS = ("generated", "generated/uapi")


class UnusableError(Exception):
    """bcc cannot run here. The message's second line, if it has one, is the remedy."""


def now() -> int:
    """Return the time on the probes' clock, in nanoseconds."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def possible_cpus() -> int:
    """Return one more than the highest number that a CPU can have."""
    ranges = Path("/sys/devices/system/cpu/possible").read_text()
    return int(ranges.replace("-", ",").split(",")[-1]) + 1


def check() -> str:
    """Return bcc's name and version. Raise if it is missing, too old or has no headers."""
    version = _import_bcc().__version__
    if re.match(r"0\.(\d|1[0-8])\.", version):
        raise UnusableError(
            f"bcc {version} is too old, as the programs need 0.19\nUse bpftrace 0.17 or later"
        )
    _header_trees()
    return f"bcc {version}"


def load(name: str, source: str) -> Any:
    """Compile the program `name`, attach its probes, and return bcc's object for it."""
    flags, bcc = _use_headers(), _import_bcc()
    program = bcc.BPF.__new__(bcc.BPF)
    try:
        program.__init__(text=source.encode(), cflags=flags)
    except Exception as error:  # bcc raises nothing narrower.
        with contextlib.suppress(Exception):
            program.cleanup()  # Some of its probes may be attached.
        raise UnusableError(f"bcc {bcc.__version__} could not load {name}: {error}") from error
    return program


def map_array(table: Any) -> mmap.mmap:
    """Return the memory of a BPF array that was declared with BPF_F_MMAPABLE."""
    # The kernel is asked for a value's size, as bcc's is too small for an array of arrays.
    return mmap.mmap(table.map_fd, _fdinfo(table.map_fd, "value_size") * table.max_entries)


def skipped_events(program: Any, name: bytes) -> int:
    """Return how often the kernel skipped the functions whose names end in `name`.

    It does so if one would interrupt itself or, for an ordinary tracepoint, any other probe. The
    count covers the whole host, and old kernels do not keep it.
    """
    functions = (each for key, each in program.funcs.items() if key.endswith(name))
    return sum(_fdinfo(function.fd, "recursion_misses") for function in functions)


def _fdinfo(descriptor: int, name: str) -> int:
    """Return a number from a descriptor's fdinfo, or 0 if this kernel does not give it."""
    for line in Path(f"/proc/self/fdinfo/{descriptor}").read_text().splitlines():
        key, _, value = line.partition(":")
        if key == name:
            return int(value)
    return 0


def _import_bcc() -> Any:
    """Return the bcc module, or raise an error that says how to install it."""
    remedy = "Install the system's package: python3-bpfcc (Debian, Ubuntu) or python3-bcc"
    try:
        import bcc
    except (ImportError, OSError) as error:
        raise UnusableError(f"bcc is not installed\n{remedy}") from error
    if not hasattr(bcc, "BPF"):
        raise UnusableError(f"the module bcc is PyPI's unrelated package\n{remedy}")
    return bcc


@functools.lru_cache  # It sets BCC_KERNEL_SOURCE, which a second call would think the user had set.
def _use_headers() -> list[str]:
    """Point bcc to another kernel's headers if it must be, and return the flags for those."""
    flags = []
    trees = _header_trees()
    if trees:
        common, build = trees
        os.environ["BCC_KERNEL_SOURCE"] = str(common)
        # bcc takes one tree and Debian splits it in two. Search paths merge them with no copy.
        for include in [build / "include", *build.glob("arch/*/include")]:
            flags += [f"-I{include}", *(f"-I{include / part}" for part in _GENERATED_HEADERS)]
    return flags


def _header_trees(root: Path = Path("/")) -> tuple[Path, Path] | None:
    """Return another kernel's common and generated headers, or None if bcc finds this one's."""
    own = root / "lib/modules" / os.uname().release / "build"
    built_in = root / "sys/kernel/kheaders.tar.xz"
    if own.is_dir() or built_in.exists() or "BCC_KERNEL_SOURCE" in os.environ:
        return None
    builds = [*root.glob("usr/src/linux-headers-*"), *root.glob("usr/src/kernels/*")]
    for build in sorted(builds, reverse=True):
        if not (build / "include/generated/autoconf.h").exists():
            continue
        # Debian keeps what all flavours share apart: RELEASE-common beside RELEASE-amd64.
        shared = [
            tree
            for tree in builds
            if tree.name.endswith("-common") and build.name.startswith(tree.name[: -len("common")])
        ]
        for common in [build, *shared]:
            if (common / "include/linux/kconfig.h").exists():
                return common, build
    raise UnusableError(
        "bcc has no kernel headers\nInstall those of any kernel: linux-headers-generic "
        "(Debian, Ubuntu) or kernel-devel"
    )
