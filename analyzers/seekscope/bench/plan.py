# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What one run of a workload consists of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seekscope.lab.trees import TreePlan

# Eight of ext4's flexible groups: with fewer, an allocator has nowhere to scatter to.
DEFAULT_SIZE = 16 << 30


@dataclass(frozen=True)
class Phase:
    """Commands for `sh -e`, run cold at the root of the file system.

    They see $DATA (the plan's files), $SEED, $SCALE, and $SYNC, which flushes that file system.
    """

    name: str
    run: str
    measured: bool = True


@dataclass(frozen=True)
class Plan:
    """Phases and their input. Of `data`, a tree becomes a tar file and a path is copied."""

    phases: Sequence[Phase]
    data: Mapping[str, TreePlan | str | Path] = field(default_factory=dict)
    probes: Sequence[str] = ("io", "alloc")
    size: int = DEFAULT_SIZE
    subdirectories: int = 0  # The most that any one directory gets, where that may meet a limit.


def lines(items: Iterable[str]) -> str:
    """Return `items` as the text of a file."""
    return "".join(f"{item}\n" for item in items)


def read_tree(name: str, top: str) -> Phase:
    """Return a phase that reads all of `top` with tar."""
    # GNU tar notices an archive of /dev/null, and then reads no contents.
    return Phase(name, f"tar -cf /dev/zero {top}")
