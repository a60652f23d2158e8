# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`score` on a ports-like tree on ext4: its time when warm, its disk time when cold, its memory."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row, UnavailableError, median_costs, require
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.errors import SeekscopeError
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import Scratch, check_scratch, scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tar
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording

_USUAL_FILES = 200_000
_FILES_PER_COPY = 20_000
_MODELS = ("hdd", "hdd-uncached")


def run(work: Path, scale: float) -> Iterator[Row]:
    """Yield the rows for 200,000 files times `scale`."""
    require("e4defrag", "filefrag", "find", "tar", "bpftrace")
    try:
        check_scratch()
    except SeekscopeError as error:
        raise UnavailableError("needs root and loop devices") from error
    copies = max(1, round(scale * _USUAL_FILES / _FILES_PER_COPY))
    files = f"{copies * _FILES_PER_COPY:,} files"
    write_tar(ports_tree(_FILES_PER_COPY / ports_tree().files), work / "ports.tar")
    size = (copies + 1) << 29  # Large enough for mkfs's usual share of inodes.
    with scratch_filesystem("ext4", size, mount_options=["noatime"]) as scratch:
        for copy in range(copies):
            (scratch.path / str(copy)).mkdir()
            unpack = ["tar", "-xf", str(work.resolve() / "ports.tar")]
            subprocess.run(unpack, cwd=scratch.path / str(copy), check=True)
        score = [SEEKSCOPE, "score", str(scratch.path)]
        # One filefrag for many files, which is the peer at its best.
        peer = ["find", str(scratch.path), "-type", "f", "-exec", "filefrag", "{}", "+"]
        cold = [_cold_seconds(scratch, work / "cold.seek", command) for command in (score, peer)]
        for model in _MODELS:
            job = f"score, cold, {files}: modelled on {model}"
            own, peers = (each[model] for each in cold)
            yield Row(job, "s", own, "find with filefrag", peers, at_most=0.1)
        ours, theirs = median_costs(score, ["e4defrag", "-c", scratch.path])
        job = f"score, warm, {files}"
        yield Row(job, "s", ours.seconds, "e4defrag -c", theirs.seconds, at_most=0.9)
        # A host that reclaims idle pages does not keep a large tree warm.
        yield Row(
            f"{job}: read from the disk",
            "MiB",
            ours.read_mebibytes,
            "e4defrag -c",
            theirs.read_mebibytes,
        )
        yield Row(f"score, {files}: memory", "MiB", ours.mebibytes, at_most=1024)


def _cold_seconds(scratch: Scratch, output: Path, command: Sequence[str]) -> dict[str, float]:
    scratch.remount()
    options = RecordOptions(probes=("io",), mode="full", duration=0)
    with recording(scratch.path, output, options=options, force=True):
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds = {}
    with open_capture(output) as capture:
        for model in _MODELS:
            io = Assessment.on_disk(capture, model, None).of(analyse_io)
            if io is None or capture.manifest.lost_events:
                raise UnavailableError("the tracer lost events")
            seconds[model] = io.modelled_seconds
    return seconds
