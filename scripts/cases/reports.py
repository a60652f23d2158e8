# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The historical cases: what each reporter measured, and the replays that model those runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seekscope.disk.models import DISKS
from seekscope.lab.trees import ports_tree, source_tree
from seekscope.whatif.comparison import LayoutCosts

from .setups import HAWK, CaseReplayer, ext2, ffs, filled, in_mode, ports, workload_of

_MIB = 1 << 20
_Pair = tuple[float, float]


@dataclass(frozen=True)
class Speedup:
    """One comparison of a slower setting (old) with a faster (new), in seconds."""

    label: str
    reported: _Pair
    modelled: _Pair

    @property
    def reported_ratio(self) -> float:
        """Old over new, as measured."""
        return self.reported[0] / self.reported[1]

    @property
    def modelled_ratio(self) -> float:
        """Old over new, in the model."""
        return self.modelled[0] / self.modelled[1]

    @property
    def miss(self) -> str:
        """How the model misses: "rank" if old is not the slower, "over 2x", or not at all."""
        if round(self.modelled_ratio, 2) <= 1:
            return "rank"
        return "" if 0.5 <= self.modelled_ratio / self.reported_ratio <= 2 else "over 2x"


def mascott(directory: Path | None) -> Iterator[Speedup]:
    """Case 1, scattered directories. Carl Mascott, freebsd-hackers, 1998.

    Seconds to tar 10 MiB of a ports tree, from the reported rates. Both trees are under ffs-old.
    """
    reported, modelled = {}, {}
    # The rates are in KiB/s, with atimes and without.
    for groups, (dirs, files, kilobytes), group_bytes, fill, disk, rates in (
        (16, (12361, 32575, 58243), 32 * _MIB, 0.50, DISKS["barracuda-2lp"], (142.4, 192.2)),
        (1, (1647, 4328, 8753), 30 * _MIB, 0.46, HAWK, (336.7, 564.7)),
    ):
        workload = ports(dirs, files, kilobytes)
        shape = filled(ffs(groups, group_bytes, 2 * 10**9), workload, fill)
        run = CaseReplayer(directory, f"groups{groups}", workload, shape, disk, 8 * _MIB)
        costs = run("ffs-old")
        assert costs.atime_seconds is not None
        extra_seconds = {"atime": costs.atime_seconds, "noatime": 0}
        for (mount, extra), rate in zip(extra_seconds.items(), rates, strict=True):
            reported[groups, mount] = 10240 / rate
            modelled[groups, mount] = 10240 / kilobytes * (costs.layout.walk_seconds + extra)
    for label, old, new in (
        ("16 groups / 1 group", (16, "atime"), (1, "atime")),
        ("16 groups / 1 group, noatime", (16, "noatime"), (1, "noatime")),
        ("atime / noatime, 16 groups", (16, "atime"), (16, "noatime")),
        ("atime / noatime, 1 group", (1, "atime"), (1, "noatime")),
    ):
        yield Speedup(label, (reported[old], reported[new]), (modelled[old], modelled[new]))


# By system and mode, old and new seconds for the untar and then for rm -rf.
_ORLOV: dict[str, dict[str, tuple[_Pair, _Pair]]] = {
    "8 GB": {
        "normal": ((667, 472), (477, 331)),
        "async": ((285, 144), (130, 14)),
        "sync": ((768, 616), (477, 334)),
        "soft-updates": ((413, 252), (241, 38)),
    },
    "40 GB": {
        "normal": ((329, 81), (263.5, 93.5)),
        "async": ((302, 25.7), (112, 2.26)),
        "sync": ((281, 57.0), (263, 90.5)),
        "soft-updates": ((341, 40.6), (284, 4.76)),
    },
}


def orlov(directory: Path | None) -> Iterator[Speedup]:
    """Case 2, the dirpref fix. Grigoriy Orlov, 2001.

    Seconds under ffs-old / ffs-dirpref.
    """
    workload = workload_of(ports_tree().entries)
    for system, shape, disk, cache_share in (
        ("8 GB", ffs(991, 8 * _MIB), "barracuda-2lp", 0.35),
        ("40 GB", ffs(5324, 8 * _MIB, 45 * 10**9), "dtla-307045", 0.50),
    ):
        cache_bytes = int(128 * _MIB * cache_share)
        run = CaseReplayer(
            directory, f"groups{shape.groups}", workload, shape, DISKS[disk], cache_bytes
        )
        old, new = run("ffs-old"), run("ffs-dirpref")
        for mode, (untar, remove) in _ORLOV[system].items():
            yield Speedup(f"{system}, {mode}, untar", untar, _creating(old, new, mode))
            removed = in_mode(old.remove_seconds, mode), in_mode(new.remove_seconds, mode)
            yield Speedup(f"{system}, {mode}, rm -rf", remove, removed)


# By block size and mode, old and new seconds for the copy and then for the read.
_EVANS = {
    1024: {"normal": ((78.79, 71.60), (24.62, 22.34)), "async": ((52.07, 46.03), (24.80, 21.97))},
    4096: {"normal": ((74.14, 59.66), (33.82, 19.88)), "async": ((53.54, 37.30), (33.91, 19.93))},
}


def evans(directory: Path | None) -> Iterator[Speedup]:
    """Case 3, one block in eight. Bruce Evans, freebsd-fs, 2010.

    Seconds for a source tree.
    """
    workload = workload_of(source_tree(5).entries)
    runs = {
        block: CaseReplayer(directory, f"block{block}", workload, ext2(block), DISKS["dtla-307045"])
        for block in _EVANS
    }
    fixed = {block: run("ext2-fixed") for block, run in runs.items()}
    both, goal_lost = runs[4096]("ext2-2010"), runs[4096]("ext2-2010:skip=1")
    for label, old, new, untar, tar in (
        ("both faults / before", both, fixed[4096], (101.16, 59.17), (172.03, 19.52)),
        ("both faults / skip removed", both, goal_lost, (101.16, 63.46), (172.03, 50.70)),
        ("skip removed / before", goal_lost, fixed[4096], (63.46, 59.17), (50.70, 19.52)),
    ):
        yield Speedup(f"{label}, untar", untar, _creating(old, new, "normal"))
        yield Speedup(f"{label}, tar", tar, _reading(old, new))
    for block, modes in _EVANS.items():
        old, new = runs[block]("ext2-goal"), fixed[block]
        for mode, (copy, read) in modes.items():
            label = f"gaps / fixed, {block >> 10}K, {mode}"
            yield Speedup(f"{label}, copy", copy, _creating(old, new, mode))
            yield Speedup(f"{label}, read", read, _reading(old, new))


def _creating(old: LayoutCosts, new: LayoutCosts, mode: str) -> _Pair:
    return in_mode(old.create_seconds, mode), in_mode(new.create_seconds, mode)


def _reading(old: LayoutCosts, new: LayoutCosts) -> _Pair:
    return old.layout.walk_seconds, new.layout.walk_seconds
