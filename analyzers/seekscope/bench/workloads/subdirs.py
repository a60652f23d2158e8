# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Make 150,000 directories, flat or in two levels; write, read and remove files in them."""

import math
import random
from typing import Literal

from seekscope.bench.workload import DEFAULT_SIZE, Phase, Planner, RunPlan, as_lines

_DIRECTORIES, _FILES = 150_000, 100_000


class SubdirsPlanner(Planner):
    """David Malone's test. A two-level `layout` has about the square root at each level.

    The same seed puts the files in the same leaves under both layouts.
    """

    exercises = r"dirhash|htree|dx_|dir2|add_entry|find_entry|direnter|dirremove|nlink|inc_count"
    layout: Literal["flat", "two-level"] = "flat"

    def plan(self, scale: float, seed: int) -> RunPlan:
        count = max(4, round(_DIRECTORIES * scale))
        if self.layout == "flat":
            width, parents, leaves = count, [], [f"top/{number}" for number in range(count)]
        else:
            width = math.ceil(math.sqrt(count))
            parents = [f"top/{number}" for number in range(math.ceil(count / width))]
            leaves = [f"top/{number // width}/{number % width}" for number in range(count)]
        files = max(4, round(_FILES * scale))
        file_dirs = random.Random(f"subdirs {seed}").choices(leaves, k=files)
        data = {
            "dirs": as_lines(["top", *parents, *leaves]),
            "files": as_lines(f"{leaf}/f{number}" for number, leaf in enumerate(file_dirs)),
        }
        phases = [
            Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
            Phase("write", """awk '{ print $0 > $0; close($0) }' "$DATA/files\""""),
            Phase("read", 'xargs cat <"$DATA/files" >/dev/null'),
            Phase("rm", "rm -rf top"),
        ]
        return RunPlan(phases, data, size=DEFAULT_SIZE * math.ceil(scale), subdirectories=width)
