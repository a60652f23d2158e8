# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Search for headers through ../.., as a kernel build does."""

import random
from typing import Annotated, Literal

import msgspec

from seekscope.bench.plan import Phase, Plan, lines
from seekscope.lab.trees import PlannedEntry, TreePlan

EXERCISES = r"dcache|vfs_cache|fs/namei|vfs_lookup|lookup|revalidate|dotdot|nfs|sunrpc"

_SOURCES, _HEADERS, _INCLUDES_PER_SOURCE = 1000, 500, 20
_BUILD_DIRECTORY = "sys/compile/kernel"

# awk opens files as a compiler would, without a process for each.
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


class Parameters(msgspec.Struct):
    """`includes` directories are searched in turn, through .. or through a symlink to the top."""

    includes: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 4
    through: Literal["dotdot", "symlink"] = "dotdot"


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """Each source includes 20 headers, and most are not in the first place tried."""
    draw = random.Random(f"dotdot {seed}")
    places = [f"inc{number}" for number in range(parameters.includes)]
    headers = [f"h{number}.h" for number in range(max(4, round(_HEADERS * scale)))]
    directories = ["sys", "sys/compile", _BUILD_DIRECTORY, *(f"sys/{name}" for name in places)]
    tree = TreePlan(
        [PlannedEntry(path, is_dir=True) for path in directories]
        + [
            PlannedEntry(f"sys/{draw.choice(places)}/{name}", is_dir=False, size=2000)
            for name in headers
        ]
    )
    top = "../.." if parameters.through == "dotdot" else "top"
    sources = [
        " ".join([f"s{number}.o", *draw.choices(headers, k=_INCLUDES_PER_SOURCE)])
        for number in range(max(4, round(_SOURCES * scale)))
    ]
    search = " ".join(f"{top}/{name}" for name in places)
    prepare = f'tar -xf "$DATA/sys.tar"; ln -s "$PWD/sys" {_BUILD_DIRECTORY}/top'
    return Plan(
        [Phase("prepare", prepare, measured=False), Phase("build", _BUILD)],
        {"sys.tar": tree, "sources": lines([search, *sources])},
        probes=("io", "names"),
    )
