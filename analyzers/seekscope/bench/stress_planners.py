# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The standard workloads that press an allocator: several writers, fsyncs and a full disk."""

import itertools
import random
from typing import Annotated

import msgspec

from seekscope.bench.plans import Phase, Planner, RunPlan, as_lines, digest, tar_phase
from seekscope.lab.trees import TreePlan, source_tree

_APPENDS, _APPEND_BYTES = 4096, 64 << 10

# The writers take turns in a seeded order. Processes that raced would never repeat a run.
_WRITE = """mkdir logs
while read -r name; do
    dd if="$DATA/block" bs=64k status=none {conversion} >>"logs/$name"
done <"$DATA/turns\""""


class WritersPlanner(Planner):
    """Grow 1 to 16 files side by side, then read them one after another.

    At scale 1, the files total 256 MiB, however many `writers` there are.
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
        block = rng.randbytes(_APPEND_BYTES)
        paths = (f"logs/{name}" for name in names)
        logs = dict.fromkeys(paths, digest(itertools.repeat(block, rounds)))
        write = _WRITE.format(conversion="conv=fsync" if self.fsync else "")
        phases = [Phase("write", write, leaves=logs), Phase("read", "cat logs/* >/dev/null")]
        return RunPlan(phases, {"turns": as_lines(turns), "block": block})


_COMMITS, _COMMITS_PER_MESSAGE, _PAGE_BYTES = 2000, 4, 4096

# A full sync commits an overwrite only if the clock has ticked. FreeBSD's dd has no other.
_OVERWRITE = """if [ "$(uname)" = Linux ]; then flag=dsync; else flag=sync; fi
dd if="$DATA/second" of=log bs=4k conv=notrunc oflag=$flag status=none"""
_DELIVER = """mkdir tmp new
while read -r name; do
    dd if="$DATA/message" of="tmp/$name" bs=64k conv=fsync status=none
    mv "tmp/$name" new/
done <"$DATA/messages\""""


class FsyncPlanner(Planner):
    """Wait for the disk after every write, as logs, databases and mail servers do.

    At scale 1, a file gets 2,000 appends of 4 KiB and then as many overwrites. Then 500 messages
    are each written, synced and renamed.
    """

    exercises = r"sync|flush|barrier|jbd2|journal|commit|xlog|xfs_log|tree-log|softdep|rename"

    def plan(self, scale: float, seed: int) -> RunPlan:
        rng = random.Random(f"fsync {seed}")
        commits = max(8, round(_COMMITS * scale))
        first, second = (rng.randbytes(commits * _PAGE_BYTES) for _ in range(2))
        message = rng.randbytes(2 * _PAGE_BYTES)
        names = [f"m{number:05d}" for number in range(commits // _COMMITS_PER_MESSAGE)]
        leaves = {"log": digest([second]), **{f"new/{name}": digest([message]) for name in names}}
        phases = [
            Phase("append", 'dd if="$DATA/first" of=log bs=4k oflag=sync status=none'),
            Phase("overwrite", _OVERWRITE),
            Phase("deliver", _DELIVER, leaves=leaves),
        ]
        return RunPlan(
            phases,
            {"first": first, "second": second, "message": message, "messages": as_lines(names)},
        )


def _renamed(tree: TreePlan, top: str) -> TreePlan:
    """Return `tree` with another name for its top directory."""
    paths = (top + entry.path.removeprefix(tree.name) for entry in tree.entries)
    return TreePlan([e._replace(path=path) for e, path in zip(tree.entries, paths, strict=True)])


_UNPACK_AT_ONCE = """set -- $CPUS
[ $# -gt 1 ] || { echo "it needs several CPUs"; exit 1; }
mkdir src
writers=
for part in "$DATA"/part*.tar; do
    $PIN "$1" tar -xf "$part" &
    writers="$writers $!"
    set -- "$@" "$1"
    shift
done
failed=0
for writer in $writers; do wait "$writer" || failed=1; done
exit $failed"""


class ParallelPlanner(Planner):
    """Unpack several source trees at the same time, on several CPUs, then read them.

    The `writers` really race, so its figures vary more than the others' do.
    """

    exercises = r"locality|_lg_|group_pa|group_or_file|per_?cpu|_(un|try)?lock|busy|pag_|perag"
    writers: Annotated[int, msgspec.Meta(ge=2, le=16)] = 4

    def plan(self, scale: float, seed: int) -> RunPlan:
        trees = {
            f"part{n}.tar": _renamed(source_tree(scale / self.writers, 16 * seed + n), f"src/{n}")
            for n in range(self.writers)
        }
        together = TreePlan([entry for tree in trees.values() for entry in tree.entries])
        phases = [Phase("copy", _UNPACK_AT_ONCE, leaves=together), tar_phase("read", "src")]
        return RunPlan(phases, trees, cpus=self.writers)


_SMALLEST_SIZE, _SIZE_AT_FULL_SCALE = 512 << 20, 2 << 30
_OLD_TREE_SCALE = 4

# fallocate saves time where there is one. Random bytes fill a file system that compresses, too.
_FILL_UP = """tar -xf "$DATA/old.tar"
dd if=/dev/urandom of=spare bs=1024k count=4 status=none
$SYNC
fallocate -l "$(df -Pk . | awk 'END { print $4 }')k" filler 2>/dev/null || :
dd if=/dev/urandom of=rest bs=1024k status=none 2>/dev/null || :
$SYNC
rm spare
xargs rm <"$DATA/gone\""""


class NearlyFullPlanner(Planner):
    """Fill a file system, remove small files all over it, copy a tree into the holes and read it.

    About 5% is free at the end, or less at a small scale.
    """

    exercises = r"regular_allocator|scan_group|good_group|best_found|find_by_goal|nospc|hashalloc"

    def plan(self, scale: float, seed: int) -> RunPlan:
        tree = source_tree(scale, seed)
        old = _renamed(source_tree(_OLD_TREE_SCALE * scale, -seed), "old")
        gone = [entry.path for entry in old.entries if not entry.is_dir][::2]
        phases = [
            Phase("fill", _FILL_UP, measured=False),
            Phase("copy", 'tar -xf "$DATA/src.tar"', leaves=tree),
            tar_phase("read", "src"),
        ]
        size = max(_SMALLEST_SIZE, round(_SIZE_AT_FULL_SCALE * scale) >> 20 << 20)
        return RunPlan(phases, {"old.tar": old, "gone": as_lines(gone), "src.tar": tree}, size=size)
