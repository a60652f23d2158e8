# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a workload is made of: a planner, which gives the phases and the data of each run.

Phases are POSIX sh, so they run alike on Linux, on FreeBSD and where Python is slow or absent.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import msgspec

from seekscope.lab.trees import TreePlan

# Eight of ext4's flexible groups: with fewer, an allocator has nowhere to scatter to.
DEFAULT_SIZE = 16 << 30


@dataclass(frozen=True)
class Phase:
    """Commands for `sh -e`, run with cold caches at the root of the file system.

    They see $DATA (the plan's files), $SEED, $SCALE, $SYNC, which flushes that file system, and
    $PIN, which runs a command on one of $CPUS.
    """

    name: str
    run: str
    measured: bool = True
    # The files that are read back afterwards: a tree, or each path with its `digest`.
    leaves: TreePlan | Mapping[str, str] | None = None


@dataclass(frozen=True)
class RunPlan:
    """One run's phases, and the files for $DATA: a tree becomes a tar file, a path is copied."""

    phases: Sequence[Phase]
    data: Mapping[str, TreePlan | str | bytes | Path] = field(default_factory=dict)
    probes: Sequence[str] = ("io", "alloc")
    size: int = DEFAULT_SIZE
    subdirectories: int = 0  # The most in any one directory, to check against the link limit.
    # How many a guest gets. With 1 the phases keep to one CPU anywhere, and with None they do not.
    cpus: int | None = 1


class Planner(msgspec.Struct):
    """A workload's definition. --set changes its fields; --list shows its summary line."""

    # A regular expression for the "file:function" names of the kernel code that it exercises.
    exercises: ClassVar[str | None] = None

    def plan(self, scale: float, seed: int) -> RunPlan:
        """Return the phases and data of one run."""
        raise NotImplementedError


def as_lines(items: Iterable[str]) -> str:
    """Return `items` as the text of a file."""
    return "".join(f"{item}\n" for item in items)


def digest(pieces: Iterable[bytes]) -> str:
    """Return the MD5 of a file's contents, which both Linux and FreeBSD can work out."""
    md5 = hashlib.md5(usedforsecurity=False)
    for piece in pieces:
        md5.update(piece)
    return md5.hexdigest()


def tar_phase(name: str, top: str) -> Phase:
    """Return a phase that reads all of `top` with tar."""
    # GNU tar notices an archive of /dev/null, and then reads no contents.
    return Phase(name, f"tar -cf /dev/zero {top}")
