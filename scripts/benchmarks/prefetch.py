# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A cold `order --prefetch | tar` against plain tar on timed stand-ins, start-up included.

The cores are not kept awake: the scan and the stand-in need them, and spinning slows both.
"""

import secrets
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks._standins import require_standins
from benchmarks.harness import SEEKSCOPE, Row
from seekscope.lab.scratch import Scratch, scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from standin import draw_figures, on_standin, time_cold

SCALES = (1,)

# The size of the ports-like tree, the most that each stand-in may take of tar's time, and the runs.
_CASES = (
    (1, {"network volume": 1 / 5, "cached drive": 1 / 1.7}, 3),
    (14.5, {"flash": 1}, 1),
)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Yield a row for each stand-in."""
    require_standins()
    for size, targets, runs in _CASES:
        tree = ports_tree(size * scale)
        with scratch_filesystem("ext4", 16 << 30, mount_options=["noatime"]) as disk:
            write_tree(tree, disk.path)
            for kind, target in targets.items():
                pairs = [_times(disk, kind, tree.name) for _ in range(runs)]
                ours, tar = (statistics.median(column) for column in zip(*pairs, strict=True))
                yield Row(
                    f"order --prefetch: {kind}, {tree.files:,} files", "s", ours, "tar", tar, target
                )


def _times(disk: Scratch, kind: str, tree: str) -> tuple[float, float]:
    """Return both times on a new stand-in. tar would skip the reads for /dev/null."""
    listing = f"{SEEKSCOPE} order -0 --prefetch {tree} 2>/dev/null"
    with on_standin(disk, draw_figures(kind, secrets.randbits(32))) as timed:
        return (
            time_cold(timed, f"{listing} | tar --null --no-recursion -T - -cf /dev/zero"),
            time_cold(timed, f"tar -cf /dev/zero {tree}"),
        )
