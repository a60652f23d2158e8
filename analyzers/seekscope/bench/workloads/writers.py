# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Grow 1 to 16 files side by side, then read them one after another."""

import random
from typing import Annotated

import msgspec

from seekscope.bench.workload import Phase, Planner, RunPlan, as_lines

_APPENDS = 4096  # Of 64 KiB each.

# The writers take turns in a seeded order. Processes that raced would never repeat a run.
_WRITE = """mkdir logs
while read -r name; do
    dd if=/dev/zero bs=64k count=1 status=none {conversion} >>"logs/$name"
done <"$DATA/turns\""""


class WritersPlanner(Planner):
    """At scale 1, the files total 256 MiB, however many `writers` there are.

    With `fsync`, each append is allocated at once, as a log's or a database's is.
    """

    exercises = r"prealloc|reserv|rsv|realloc|_pa$|normalize|delalloc|writepages|iomap"
    writers: Annotated[int, msgspec.Meta(ge=1, le=16)] = 4
    fsync: bool = True

    def plan(self, scale: float, seed: int) -> RunPlan:
        rng = random.Random(f"writers {seed}")
        names = [f"log{number:02d}" for number in range(self.writers)]
        rounds = max(2, round(_APPENDS * scale / len(names)))
        turns = [name for _ in range(rounds) for name in rng.sample(names, len(names))]
        write = _WRITE.format(conversion="conv=fsync" if self.fsync else "")
        phases = [Phase("write", write), Phase("read", "cat logs/* >/dev/null")]
        return RunPlan(phases, {"turns": as_lines(turns)})
