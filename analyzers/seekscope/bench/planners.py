# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The standard workloads that make, search and read trees, and the list of all of them."""

import math
import random
from typing import Annotated, Literal

import msgspec

from seekscope.bench.plans import DEFAULT_SIZE, Phase, Planner, RunPlan, as_lines, digest, tar_phase
from seekscope.bench.stress_planners import (
    FsyncPlanner,
    NearlyFullPlanner,
    ParallelPlanner,
    WritersPlanner,
)
from seekscope.lab.trees import PlannedEntry, TreePlan, ports_tree, source_tree

# Freed blocks can be used again only once the removal is on the disk.
_CHURN = """for gone in "$DATA"/gone-*; do
    xargs rm <"$gone"
    $SYNC
    tar -xf "$DATA/new-${gone##*-}.tar"
    $SYNC
done"""


class AgingPlanner(Planner):
    """Replace part of a source tree's files, round after round, then read it.

    Each of `rounds` replaces the share `churn` of the files.
    A new file gets another file's size, so it seldom fits the hole that the old one left.
    """

    exercises = r"free|truncate|discard|unlink|evict"
    rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    churn: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1

    def plan(self, scale: float, seed: int) -> RunPlan:
        rng = random.Random(f"aging {seed}")
        tree = source_tree(scale, seed)
        files = [entry for entry in tree.entries if not entry.is_dir]
        data: dict[str, TreePlan | str] = {"src.tar": tree}
        latest = {entry.path: entry for entry in files}
        for number in range(self.rounds):
            replaced = rng.sample(files, max(1, round(len(files) * self.churn)))
            data[f"gone-{number:04d}"] = as_lines(entry.path for entry in replaced)
            resized = [entry._replace(size=rng.choice(files).size) for entry in replaced]
            data[f"new-{number:04d}.tar"] = TreePlan(resized)
            latest |= {entry.path: entry for entry in resized}
        fill = Phase("fill", 'tar -xf "$DATA/src.tar"', measured=False)
        churn = Phase("churn", _CHURN, leaves=TreePlan(list(latest.values())))
        return RunPlan([fill, churn, tar_phase("read", "src")], data)


class DirsFirstPlanner(Planner):
    """Make every directory of a tree before any of its files, as a web cache does, and read it.

    Tests that a policy which keeps directories together still leaves room for their files.
    """

    exercises = r"dirpref|contigdirs|avgfpdir"

    def plan(self, scale: float, seed: int) -> RunPlan:
        entries = source_tree(scale, seed).entries
        files = TreePlan([entry for entry in entries if not entry.is_dir])
        phases = [
            Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
            Phase("fill", 'tar -xf "$DATA/files.tar"', leaves=files),
            tar_phase("read", "src"),
        ]
        directories = as_lines(entry.path for entry in entries if entry.is_dir)
        return RunPlan(phases, {"dirs": directories, "files.tar": files})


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
    """Search for headers through ../.., as a kernel build does.

    Each source looks for 20 headers in `includes` directories, so most lookups fail.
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
            probes=("io", "alloc", "names"),
        )


class PortsPlanner(Planner):
    """Unpack, read, list and remove a tree of many small directories.

    At scale 1, the tree has the size of the one on which the dirpref policy was measured.
    """

    exercises = r"ialloc|orlov|dirpref|dialloc|valloc|new_inode|find_group|mkdir|atime|readdir"

    def plan(self, scale: float, seed: int) -> RunPlan:
        tree = ports_tree(scale, seed)
        phases = [
            Phase("untar", 'tar -xf "$DATA/ports.tar"', leaves=tree),
            tar_phase("tar", "ports"),
            Phase("find", "find ports >/dev/null"),
            Phase("rm", "rm -rf ports"),
        ]
        return RunPlan(phases, {"ports.tar": tree})


class SrctreePlanner(Planner):
    """Copy in a source tree, whose files have several blocks each, and read it.

    The copy comes from a tar file, so that reading the source adds nothing to the trace.
    """

    exercises = (
        r"balloc|blkpref|alloccg|mapsearch|bmap|extent|indirect|goal|readahead|readpage|cluster"
        r"|xfs_alloc|(ffs|ext2)_alloc$"
    )

    def plan(self, scale: float, seed: int) -> RunPlan:
        tree = source_tree(scale, seed)
        phases = [Phase("copy", 'tar -xf "$DATA/src.tar"', leaves=tree), tar_phase("read", "src")]
        return RunPlan(phases, {"src.tar": tree})


_DIRECTORIES, _FILES = 150_000, 100_000


class SubdirsPlanner(Planner):
    """Make 150,000 directories, flat or in two levels; write, read and remove files in them.

    David Malone's test. A two-level `layout` has about the square root at each level.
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
        paths = [f"{leaf}/f{number}" for number, leaf in enumerate(file_dirs)]
        data = {"dirs": as_lines(["top", *parents, *leaves]), "files": as_lines(paths)}
        written = {path: digest([f"{path}\n".encode()]) for path in paths}
        phases = [
            Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
            Phase("write", """awk '{ print $0 > $0; close($0) }' "$DATA/files\"""", leaves=written),
            Phase("read", 'xargs cat <"$DATA/files" >/dev/null'),
            Phase("rm", "rm -rf top"),
        ]
        return RunPlan(phases, data, size=DEFAULT_SIZE * math.ceil(scale), subdirectories=width)


STANDARD_PLANNERS: dict[str, type[Planner]] = {
    "aging": AgingPlanner,
    "dirs-first": DirsFirstPlanner,
    "dotdot": DotdotPlanner,
    "fsync": FsyncPlanner,
    "nearly-full": NearlyFullPlanner,
    "parallel": ParallelPlanner,
    "ports": PortsPlanner,
    "srctree": SrctreePlanner,
    "subdirs": SubdirsPlanner,
    "writers": WritersPlanner,
}
