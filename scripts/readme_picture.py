# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Record three workloads on scratch file systems, and draw them side by side. Needs root."""

import argparse
import ctypes
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.output import output_file
from seekscope.heatmap.build import build_heatmap
from seekscope.heatmap.input import HeatmapOptions
from seekscope.heatmap.renderers.image import draw_image
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import TreePlan, contents, ports_tree, source_tree, write_tree
from seekscope.sources.open import open_inputs

_SEEKSCOPE = str(Path(sys.executable).with_name("seekscope"))
_PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "patterns.png"
_DISK_BYTES = 8 << 30
# Without flex_bg every group has its own inodes, as a cylinder group of FFS does.
_MKFS_OPTIONS = ["-O", "^flex_bg"]
_BLOCK = 4096
_FALLOC_FL_COLLAPSE_RANGE = 8
# GNU tar reads no file if its archive is /dev/null, hence the pipes.
_TAR = 'tar -C "$1" -cf - . | cat >/dev/null'
_TAR_IN_DISK_ORDER = '"$2" order -0 "$1" | tar -P --null --no-recursion -T - -cf - | cat >/dev/null'
_LABELS = {
    "scattered.seek": "Scattered directories",
    "stride.seek": "One block in eight",
    "ordered.seek": "Scattered, read in disk order",
}


def _write_one_block_in_eight(tree: TreePlan, under: Path) -> Path:
    """Lay out `tree` as ext2fs once did, by allocating eight times over and cutting seven out."""
    fallocate = ctypes.CDLL(None, use_errno=True).fallocate64
    fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]
    for entry in tree.entries:
        if entry.is_dir:
            (under / entry.path).mkdir()
            continue
        with (under / entry.path).open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, (entry.size // _BLOCK * 8 + 1) * _BLOCK)
    for entry in (entry for entry in tree.entries if not entry.is_dir):
        with (under / entry.path).open("r+b") as file:
            for block in range(1, entry.size // _BLOCK + 1):
                if fallocate(file.fileno(), _FALLOC_FL_COLLAPSE_RANGE, block * _BLOCK, 7 * _BLOCK):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            file.writelines(contents(entry))
    return under / tree.name


def _record(top: Path, script: str, capture: Path) -> None:
    options = ["-o", str(capture), "--force", "--probes", "io", "--mode", "full"]
    workload = ["sh", "-c", script, "sh", str(top), _SEEKSCOPE]
    subprocess.run(
        [_SEEKSCOPE, "record", top, *options, "--", *workload],
        check=True,
        stdout=subprocess.DEVNULL,
    )


def _record_all(folder: Path) -> None:
    scattered, stride, ordered = (folder / name for name in _LABELS)
    ext4 = functools.partial(
        scratch_filesystem,
        "ext4",
        _DISK_BYTES,
        mkfs_options=_MKFS_OPTIONS,
        mount_options=["noatime"],
    )
    with ext4() as scratch:
        top = write_tree(ports_tree(0.5), scratch.path, scatter=True)
        for script, capture in ((_TAR, scattered), (_TAR_IN_DISK_ORDER, ordered)):
            scratch.remount()
            _record(top, script, capture)
    with ext4() as scratch:
        top = _write_one_block_in_eight(source_tree(0.4), scratch.path)
        scratch.remount()
        _record(top, _TAR, stride)


def _draw(folder: Path, output: Path) -> None:
    with open_inputs([folder / name for name in _LABELS]) as captures:
        assessments = Assessment.side_by_side(captures, "hdd", None)
        options = HeatmapOptions(clock="requests")
        heatmap = build_heatmap(assessments, (), options, list(_LABELS.values()))
        with output_file(output, force=True) as file:
            draw_image(heatmap, file, "png")


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(prog="readme-picture", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=_PICTURE)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the captures here")
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as temporary:
            folder = arguments.keep or Path(temporary)
            _record_all(folder)
            _draw(folder, arguments.output)
    except (SeekscopeError, OSError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"readme-picture: {error}\n")
    print(arguments.output)


if __name__ == "__main__":
    main()
