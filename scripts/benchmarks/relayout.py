# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A real cold tar of an aged tree on timed stand-ins: as it is, defragmented, and re-laid."""

import json
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks._standins import cores_awake, require_standins
from benchmarks.harness import SEEKSCOPE, Row, require
from seekscope.filesystems.known import filesystem_named
from seekscope.lab.scratch import Scratch, scratch_filesystem
from seekscope.lab.trees import source_tree, write_tree
from standin import draw_figures, on_standin, time_cold
from standin.ageing import age_tree

SCALES = (1,)

_PEERS = {"ext4": "e4defrag", "xfs": "xfs_fsr", "btrfs": "btrfs"}
_DRIVES = ("cached drive", "uncached drive")


def run(work: Path, scale: float) -> Iterator[Row]:
    """Yield rows for each file system."""
    require_standins()
    require(*_PEERS.values())
    tree, seed = source_tree(0.5 * scale), secrets.randbits(32)
    for fs, peer in _PEERS.items():
        with scratch_filesystem(fs, 4 << 30, mount_options=["noatime"]) as scratch, cores_awake():
            write_tree(tree, scratch.path)
            age_tree(tree, scratch.path)
            aged = _tar_seconds(scratch, tree.name, seed)
            defragment = filesystem_named(fs).defragment_command(tree.name) or ""
            subprocess.run(
                ["sh", "-c", defragment], cwd=scratch.path, capture_output=True, check=True
            )
            defragmented = _tar_seconds(scratch, tree.name, seed)
            moved = _relayout(scratch.path / tree.name, "--yes")["moved"]["bytes"]
            relaid = _tar_seconds(scratch, tree.name, seed)
            left = _relayout(scratch.path / tree.name, "--dry-run")["planned"]["bytes"]
        for drive in _DRIVES:
            yield Row(
                f"tar after {peer}: {fs}, {drive}", "s", defragmented[drive], "aged", aged[drive]
            )
            yield Row(
                f"tar after relayout: {fs}, {drive}", "s", relaid[drive], "aged", aged[drive], 0.5
            )
        yield Row(f"second relayout: {fs}", "MiB", left / 2**20, "first", moved / 2**20, 0.05)


def _tar_seconds(scratch: Scratch, tree: str, seed: int) -> dict[str, float]:
    seconds = {}
    for drive in _DRIVES:
        with on_standin(scratch, draw_figures(drive, seed)) as timed:
            seconds[drive] = time_cold(timed, f"tar -cf /dev/zero {tree}")  # It skips /dev/null.
    return seconds


def _relayout(tree: Path, flag: str) -> Any:
    return json.loads(subprocess.check_output([SEEKSCOPE, "relayout", tree, flag, "--json"]))
