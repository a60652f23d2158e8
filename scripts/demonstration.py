# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Record a ports-like tree under a good and a scattering directory policy, and compare the two."""

import argparse
import contextlib
import io
import subprocess
import sys
from pathlib import Path

from msgspec.structs import replace

from seekscope import Capture, SeekscopeError, open_input
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import walk_range, walk_seconds
from seekscope.base.units import format_seconds
from seekscope.capture.schema import Table
from seekscope.capture.writer import save_capture
from seekscope.cli.main import main as seekscope
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.render.console import notice, results
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording

_ROOT = Path(__file__).resolve().parents[1]
_SIDES = {"together": "ext4's own policy", "scattered": "chattr +T on every directory"}
_SCAN_TABLES: tuple[Table, ...] = ("files", "extents", "free", "regions")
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


def _run(*arguments: str | Path) -> None:
    if status := seekscope([str(argument) for argument in arguments]):
        sys.exit(status)


def _save_scan(recording: Path, output: Path) -> Path:
    """Save only the scan: the recording's own times are those of a loop device in memory."""
    with open_input(recording) as capture:
        manifest = replace(
            capture.manifest,
            source="scan",
            probes=["layout"],
            not_recorded={},
            tracer_cpu_seconds=None,
        )
        tables = {table: capture.table(table) for table in _SCAN_TABLES}
        save_capture(Capture.from_tables(manifest, tables), output, force=True)
    return output


def _walk_seconds(scan: Path) -> tuple[float, float]:
    """Return the best estimate of a cold read, and the slow end of its range."""
    with open_input(scan) as capture:
        assessment = Assessment(capture)
        return walk_seconds(assessment), walk_range(assessment)[1]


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
    scans = [_save_scan(each, out / f"{each.stem}-scan.seek") for each in captures]
    pictures = ["--clock=model", "--disk=hdd", *(f"--label={side}" for side in _SIDES)]
    with contextlib.redirect_stdout(io.StringIO()):
        _run("heatmap", *captures, *pictures, "-o", out / "seeks.png", "--force")
        _run("report", *captures, "--disk=hdd", "--html", out / "report.html", "--force")
    results().rule(_SIDES["scattered"])
    _run("report", scans[-1])
    results().rule("Together against scattered")
    (together, slow_together), (scattered, slow_scattered) = map(_walk_seconds, scans)
    results().print(
        f"{origin}: a cold read takes {format_seconds(together)} with directories together, and "
        f"{format_seconds(scattered)} with them scattered ({scattered / together:.1f}x), modelled "
        "at the start of a 4 TB drive with a read cache. On a small drive with none, it takes "
        f"{format_seconds(slow_together)} and {format_seconds(slow_scattered)} "
        f"({slow_scattered / slow_together:.1f}x). Open report.html or seeks.png in {out}, and go "
        "on with docs/tutorial.md."
    )


if __name__ == "__main__":
    main()
