# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`score --measure`, and `score` after `calibrate`, against a real cold tar on timed stand-ins.

Each run draws new stand-ins. seekscope sees only a loop device.
"""

import json
import secrets
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks._standins import cores_awake, require_standins
from benchmarks.harness import SEEKSCOPE, Row
from seekscope.lab.scratch import Scratch, scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from standin import KINDS, draw_figures, make_cold, on_standin, time_cold
from standin.ageing import age_tree

SCALES = (1,)

_TOLERANCE = 0.2
_ENOUGH_SECONDS = 15  # Of tar. Both are repeated for so long, up to five times.


def run(work: Path, scale: float) -> Iterator[Row]:
    """Yield two rows for each stand-in and tree."""
    require_standins()
    fresh, aged, seed = ports_tree(0.15 * scale), source_tree(0.25 * scale), secrets.randbits(32)
    with scratch_filesystem("ext4", 4 << 30, mount_options=["noatime"]) as scratch, cores_awake():
        write_tree(fresh, scratch.path)
        write_tree(aged, scratch.path)
        age_tree(aged, scratch.path)
        (scratch.path / "new").mkdir()
        write_tree(aged, scratch.path / "new")
        trees = {"fresh": fresh.name, "aged": aged.name, "fresh source": f"new/{aged.name}"}
        for kind in KINDS:
            with on_standin(scratch, draw_figures(kind, seed)) as timed:
                _seekscope("calibrate", timed.path, "-o", work / "disk.toml", "--force")
                for age, tree in trees.items():
                    yield from _rows(timed, tree, work / "disk.toml", f"{kind}, {age} tree")


def _rows(timed: Scratch, tree: str, disk: Path, case: str) -> Iterator[Row]:
    """Run tar and `score` in turn, as a stand-in's short reads follow the machine's speed."""
    runs: list[float] = []
    layouts = []
    while len(runs) < 5 and sum(runs) < _ENOUGH_SECONDS:
        runs.append(time_cold(timed, f"tar -cf /dev/zero {tree}"))  # It skips /dev/null.
        make_cold(timed)
        layouts.append(
            _seekscope("score", timed.path / tree, "--measure", "--disk", disk)["layout"]
        )
    for job, key in (("--measure", "measured_seconds"), ("calibrated", "walk_seconds")):
        ours, real = statistics.median(each[key] for each in layouts), statistics.median(runs)
        yield Row(f"{job}: {case}", "s", ours, "tar", real, 1 + _TOLERANCE, 1 - _TOLERANCE)


def _seekscope(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([SEEKSCOPE, *arguments, "--json"]))
