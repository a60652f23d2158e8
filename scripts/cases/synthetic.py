# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Two synthetic workloads that show why a policy has a safeguard. Each yields a table's rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from seekscope.base.units import format_seconds
from seekscope.disk.models import DISKS
from seekscope.lab.trees import PlannedEntry

from .setups import CaseReplayer, ext2, ffs, in_mode, workload_of

_DISK = DISKS["dtla-307045"]


def dirs_first(directory: Path | None) -> Iterator[Sequence[str]]:
    """Why maxcontigdirs exists.

    A cache of 16 x 64 directories, made first, then given 64 files of 16 KiB each.
    """
    entries = [PlannedEntry("cache", is_dir=True)]
    for upper in range(16):
        entries.append(PlannedEntry(f"cache/{upper}", is_dir=True))
        for lower in range(64):
            entries.append(PlannedEntry(path := f"cache/{upper}/{lower}", is_dir=True))
            entries += [
                PlannedEntry(f"{path}/{file}", is_dir=False, size=16384) for file in range(64)
            ]
    workload = workload_of(entries).directories_first()
    run = CaseReplayer(directory, "dirs-first", workload, ffs(256, 32 << 20), _DISK)
    yield "Policy", "Files in their directory's group", "Read", "Create, normal"
    # With one tiny file expected in each directory, the cap is never reached.
    for policy in ("ffs-dirpref", "ffs-dirpref:avgfilesize=1,avgfpdir=1"):
        costs = run(policy)
        files = run.layouts[policy].table("files")
        with_parent = pl.col("group") == pl.col("group").gather(pl.col("parent"))
        share = files.select(with_parent.filter(pl.col("kind") == "file").mean()).item()
        seconds = costs.layout.walk_seconds, in_mode(costs.create_seconds, "normal")
        yield policy, f"{share:.0%}", *map(format_seconds, seconds)


def writers(directory: Path | None) -> Iterator[Sequence[str]]:
    """What reservation gains.

    64 files of 16 MiB in one directory, written 64 KiB at a time.
    """
    files = [PlannedEntry(f"logs/{file}", is_dir=False, size=16 << 20) for file in range(64)]
    workload = workload_of([PlannedEntry("logs", is_dir=True), *files])
    yield "Writers", "Read, ext2-fixed", "Read, reservation", "Gain"
    for count in (1, 2, 4, 8, 16):
        run = CaseReplayer(
            directory, f"writers{count}", workload.concurrent(count), ext2(4096), _DISK
        )
        old, new = (run(policy).layout.walk_seconds for policy in ("ext2-fixed", "reservation"))
        yield str(count), format_seconds(old), format_seconds(new), f"{old / new:.1f}x"
