# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Record a ports-like tree under a good and a scattering directory policy, and compare the two."""

import argparse
import subprocess
import sys
from pathlib import Path

from seekscope import SeekscopeError, open_input
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import analyse_layout
from seekscope.base.units import format_seconds
from seekscope.cli.main import main as seekscope
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.render.console import notice, results
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording

_ROOT = Path(__file__).resolve().parents[1]
_SIDES = {"together": "ext4's own policy", "scattered": "chattr +T on every directory"}
_DISK_BYTES = 16 << 30  # The image is sparse.


def _record(side: str, scale: float, output: Path) -> Path:
    options = RecordOptions(probes=("io", "alloc"), mode="full", scan=True)
    with scratch_filesystem("ext4", _DISK_BYTES, mount_options=["noatime"]) as scratch:
        notice(f"Recording a tree being unpacked and read, with {_SIDES[side]}...")
        with recording(scratch.path, output, options, force=True) as session:
            session.mark("unpack")
            top = write_tree(ports_tree(scale), scratch.path, scatter=side == "scattered")
            scratch.remount()
            session.mark("cold read")
            # GNU tar reads no file if its archive is /dev/null.
            subprocess.run(["tar", "-C", top, "-cf", "/dev/zero", "."], check=True)
    return output


def _show(title: str, *arguments: str | Path) -> None:
    results().rule(title)
    if status := seekscope([str(argument) for argument in arguments]):
        sys.exit(status)
    print()


def _walk_seconds(path: Path) -> float:
    with open_input(path) as capture:
        layout = Assessment(capture).of(analyse_layout)
    if layout is None:
        raise SeekscopeError(f"{path} has no scan")
    return layout.walk_seconds


def main() -> None:
    """Run the demonstration."""
    parser = argparse.ArgumentParser("scripts/demo", description=__doc__)
    parser.add_argument("--scale", type=float, default=0.25, help="1 is 6,596 directories")
    parser.add_argument("-o", "--output", type=Path, default=_ROOT / "build/demo", metavar="DIR")
    options = parser.parse_args()
    out = options.output
    out.mkdir(parents=True, exist_ok=True)
    try:
        captures = [_record(side, options.scale, out / f"{side}.seek") for side in _SIDES]
        origin = "Recorded live"
    except SeekscopeError as error:
        notice(
            f"Cannot record here: {error}\nShowing two real recordings that come with seekscope."
        )
        captures = [_ROOT / "contrib/captures" / f"{side}.seek" for side in _SIDES]
        origin = "From the recordings in contrib/captures"
    for title, capture in zip(_SIDES.values(), captures, strict=True):
        _show(title, "report", capture)
    picture = [
        "heatmap",
        *map(str, captures),
        "--clock=model",
        *(f"--label={side}" for side in _SIDES),
    ]
    _show("Where the head went", *picture)
    seekscope([*picture, "-o", str(out / "seeks.png"), "--force"])
    together, scattered = map(_walk_seconds, captures)
    results().print(
        f"{origin}: a cold read takes {format_seconds(together)} with directories together, and "
        f"{format_seconds(scattered)} with them scattered ({scattered / together:.1f}x), modelled "
        f"on a 7200 rpm disk. The results are in {out}."
    )


if __name__ == "__main__":
    main()
