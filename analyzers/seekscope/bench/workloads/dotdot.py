# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Search for headers through ../.., as a kernel build does."""

import random
from typing import Annotated, Literal

import msgspec

from seekscope.bench.workload import Phase, Planner, RunPlan, as_lines
from seekscope.lab.trees import PlannedEntry, TreePlan

_SOURCES, _HEADERS, _INCLUDES_PER_SOURCE = 1000, 500, 20
_BUILD_DIRECTORY = "sys/compile/kernel"

# awk opens files as a compiler would, without a process for each. The first line of its input is
# the search path; each other line names an object file and its headers.
_BUILD = f"""cd {_BUILD_DIRECTORY}
awk 'NR == 1 {{ places = split($0, place); next }}
{{
    for (header = 2; header <= NF; header++)
        for (at = 1; at <= places; at++) {{
            path = place[at] "/" $header
            found = (getline text < path) > 0
            close(path)
            if (found) break
        }}
    print > $1
    close($1)
}}' "$DATA/sources\""""


class DotdotPlanner(Planner):
    """Each source looks for 20 headers in `includes` directories, so most lookups fail.

    It reaches those directories `through` ../.. or through a symlink to the top.
    """

    exercises = r"dcache|vfs_cache|fs/namei|vfs_lookup|lookup|revalidate|dotdot|nfs|sunrpc"
    includes: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 4
    through: Literal["dotdot", "symlink"] = "dotdot"

    def plan(self, scale: float, seed: int) -> RunPlan:
        rng = random.Random(f"dotdot {seed}")
        include_dirs = [f"inc{number}" for number in range(self.includes)]
        headers = [f"h{number}.h" for number in range(max(4, round(_HEADERS * scale)))]
        directories = ["sys", "sys/compile", _BUILD_DIRECTORY]
        directories += [f"sys/{name}" for name in include_dirs]
        files = [f"sys/{rng.choice(include_dirs)}/{name}" for name in headers]
        entries = [PlannedEntry(path, is_dir=True) for path in directories]
        entries += [PlannedEntry(path, is_dir=False, size=2000) for path in files]
        top = "../.." if self.through == "dotdot" else "top"
        sources = [
            " ".join([f"s{number}.o", *rng.choices(headers, k=_INCLUDES_PER_SOURCE)])
            for number in range(max(4, round(_SOURCES * scale)))
        ]
        search = " ".join(f"{top}/{name}" for name in include_dirs)
        prepare = f'tar -xf "$DATA/sys.tar"; ln -s "$PWD/sys" {_BUILD_DIRECTORY}/top'
        return RunPlan(
            [Phase("prepare", prepare, measured=False), Phase("build", _BUILD)],
            {"sys.tar": TreePlan(entries), "sources": as_lines([search, *sources])},
            probes=("io", "names"),
        )
