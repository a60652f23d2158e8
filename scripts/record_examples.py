# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Record anew the captures that the tutorial and the case studies show, into contrib/captures.

It needs what the timed stand-ins need, a tracer, and Debian's postgresql. Run it on an idle
machine, and then scripts/examples.py.
"""

import contextlib
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import polars as pl

from seekscope import Capture, open_input
from seekscope.capture.manifest import Manifest
from seekscope.capture.writer import save_capture
from seekscope.lab.scratch import Scratch, scratch_filesystem
from seekscope.lab.trees import source_tree, write_tree
from standin import Figures, draw_figures, make_cold, on_standin
from standin.ageing import age_tree

_CAPTURES = Path(__file__).resolve().parents[1] / "contrib/captures"
_SEEKSCOPE = Path(sys.executable).with_name("seekscope")
_DRIVE = draw_figures("cached drive", 1)
_OLD_DRIVE = draw_figures("uncached drive", 1)
_MOUNT_POINT = "/srv"


def _publish(name: str, scratch: Scratch) -> None:
    """Rewrite a capture without the host's name, its kernel's suffix or the real mount point."""
    real = str(scratch.path)
    with open_input(_CAPTURES / name) as capture:
        text = msgspec.json.encode(capture.manifest).decode().replace(real, _MOUNT_POINT)
        tables = {table: capture.table(table) for table in capture.tables}
    manifest = msgspec.json.decode(text, type=Manifest)
    manifest.host.name, manifest.host.kernel = None, (manifest.host.kernel or "").split("-")[0]
    if "io" in tables:
        path = pl.col("path").cast(pl.String).str.replace(real, _MOUNT_POINT, literal=True)
        tables["io"] = tables["io"].with_columns(path.cast(pl.Binary), cgroup=None)
    save_capture(Capture.from_tables(manifest, tables), _CAPTURES / name, force=True)
    (_CAPTURES / name).chmod(0o644)


def _record_cold(name: str, scratch: Scratch, drive: Figures, tree: str, *command: str) -> None:
    with on_standin(scratch, drive) as timed:
        make_cold(timed)
        record = [_SEEKSCOPE, "record", timed.path / tree, "-o", _CAPTURES / name, "--force"]
        subprocess.run([*map(str, record), "--scan", "--", *command], cwd=timed.path, check=True)
        _publish(name, timed)


def _aged_tree() -> None:
    tree = source_tree(0.25)
    tar = ("tar", "-cf", "/dev/zero", tree.name)
    with scratch_filesystem("ext4", 4 << 30, mount_options=["noatime"]) as scratch:
        top = write_tree(tree, scratch.path)
        age_tree(tree, scratch.path)
        subprocess.run(
            [_SEEKSCOPE, "score", top, "-o", _CAPTURES / "src.seek", "--force"], check=True
        )
        _publish("src.seek", scratch)
        with on_standin(scratch, _DRIVE) as timed:
            model = _CAPTURES / "drive.toml"
            subprocess.run(
                [_SEEKSCOPE, "calibrate", timed.path, "-o", model, "--force"], check=True
            )
        _record_cold("before.seek", scratch, _DRIVE, tree.name, *tar)
        subprocess.run([_SEEKSCOPE, "relayout", top, "--yes"], check=True)
        _record_cold("after.seek", scratch, _DRIVE, tree.name, *tar)


def _backup() -> None:
    with scratch_filesystem("xfs", 4 << 30, mount_options=["noatime"]) as scratch:
        for year in range(2021, 2025):
            (album := scratch.path / "scans" / str(year)).mkdir(parents=True)
            for page in range(150):
                (album / f"{page:03d}.png").write_bytes(bytes(200 << 10))
        for name, jobs in (("four-jobs.seek", 4), ("one-job.seek", 1)):
            script = f"ls -d scans/* | xargs -n 1 -P {jobs} tar -cf /dev/zero"
            _record_cold(name, scratch, _OLD_DRIVE, "scans", "sh", "-c", script)


@contextlib.contextmanager
def _postgresql(data: Path) -> Iterator[Callable[..., "subprocess.Popen[bytes]"]]:
    """Start a server with no TCP port, and yield a function that starts one of its programs."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    variables = {"PGDATA": str(data), "PGHOST": str(data), "PGDATABASE": "postgres"}

    def start(program: str, *arguments: str) -> "subprocess.Popen[bytes]":
        command = [str(programs / program), *arguments]
        return subprocess.Popen(command, user="nobody", cwd="/", env=variables)

    data.parent.parent.chmod(0o711)
    data.mkdir()
    shutil.chown(data, "nobody")
    start("initdb", "--no-sync", "--auth=trust").wait()
    start("pg_ctl", "start", "-l", f"{data}/log", "-o", f"-h '' -k {data}").wait()
    try:
        yield start
    finally:
        start("pg_ctl", "stop", "-m", "immediate").wait()


def _database() -> None:
    """Stall the disk under a database for three seconds, by freezing what holds its image."""
    with (
        scratch_filesystem("ext4", 2 << 30) as outer,
        scratch_filesystem("ext4", 1 << 30, directory=outer.path) as scratch,
    ):
        outer.path.parent.chmod(0o711)
        with _postgresql(scratch.path / "pg") as start:
            start("pgbench", "--initialize", "--quiet", "--scale=2").wait()
            start("psql", "-c", "checkpoint").wait()
            record = [str(_SEEKSCOPE), "record", f"{scratch.path}/pg", "--force"]
            flags = ["-o", f"{_CAPTURES}/database.seek", "--last", "15s", "--until", "latency>1s"]
            load = start("pgbench", "--time=35", "--client=4", "--rate=40", "--no-vacuum")
            with subprocess.Popen([*record, *flags]):
                time.sleep(20)
                freeze = 'fsfreeze -f "$0"; sleep 3; fsfreeze -u "$0"'
                subprocess.run(["sh", "-c", freeze, outer.path], check=True)
            load.wait()
        _publish("database.seek", scratch)


if __name__ == "__main__":
    _aged_tree()
    _backup()
    _database()
