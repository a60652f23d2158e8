# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix --try`: tracing a tree's shape on scratch file systems, without a fix and with it."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.directories import temporary_directory, work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import run_tool
from seekscope.base.units import format_bytes
from seekscope.capture.reader import open_capture
from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import Tree
from seekscope.filesystems.known import loop_types
from seekscope.fix.ranking import Proposal
from seekscope.lab.scratch import Scratch, check_scratch, scratch_filesystem
from seekscope.order.disk_order import analyse_order
from seekscope.portable.inode_flags import InodeFlag, set_flag
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Gain, Setup, Task
from seekscope.render.console import notice
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from seekscope.sources.scan.scan import list_tree

_TOLERANCE = 0.25
_LEAST_BYTES = 320 << 20  # What mkfs.xfs needs.
_MOST_BYTES = 2 << 40
_BYTES_PER_ENTRY = 8192  # An inode, a name and the unused end of a block, with room to spare.
_MOST_LEVELS = 8  # No allocator tells depths apart beyond this.


@dataclass(frozen=True)
class Trial:
    """A prediction, and the same figures from the two traces, on the same disk model."""

    predicted: Gain
    traced: Gain

    @property
    def error(self) -> float | None:
        """How far the traced gain is above the predicted one, as a share of that."""
        return self.traced.share / self.predicted.share - 1 if self.predicted.share > 0 else None

    @property
    def confirmed(self) -> bool:
        """Whether the traced gain is within 25% of the prediction."""
        return self.error is not None and abs(self.error) <= _TOLERANCE

    @property
    def faithful(self) -> bool:
        """Whether the replica without the fix took within 25% of the time predicted for it."""
        before = self.predicted.before_seconds
        return abs(self.traced.before_seconds - before) <= _TOLERANCE * before


def try_fixes(
    assessment: Assessment, proposals: Sequence[Proposal], *, named: bool
) -> dict[str, Trial]:
    """Run the experiment of each proposal that has one. If --only `named` them, all must."""
    predictor = assessment.of(Predictor)
    _check_trial(predictor)
    experiments = {
        each.remedy.id: (each.forecast.gain, each.forecast.experiment)
        for each in proposals
        if each.forecast and each.forecast.experiment
    }
    if named and (untried := [p.remedy.id for p in proposals if p.remedy.id not in experiments]):
        raise SeekscopeError(f"{untried[0]} cannot be tried on a scratch file system")
    return {name: _run_trial(predictor, name, *each) for name, each in experiments.items()}


def _check_trial(predictor: Predictor) -> None:
    """Fail, with the reason, where no fix for this tree can be tried."""
    kind = predictor.filesystem.name
    if kind not in loop_types() or not predictor.scenario:
        raise SeekscopeError(
            f"--try needs a tree on one of {', '.join(loop_types())}"
            + (f", and this one is on {printable(kind)}" if predictor.scenario else ""),
            "Use `seekscope whatif` for a model, or `seekscope bench --host` for a real run.",
        )
    check_scratch()
    tree = predictor.scenario.workload.tree
    needed = int(tree["size"].sum()) + tree.height * _BYTES_PER_ENTRY
    if needed > shutil.disk_usage(work_directory()).free // 2:
        raise SeekscopeError(
            f"a replica needs {format_bytes(needed)}, over half of what is free in "
            f"{printable(work_directory())}",
            "Try a part of the tree, or set TMPDIR to a larger disk.",
        )


def _run_trial(predictor: Predictor, name: str, gain: Gain, experiment: Sequence[Setup]) -> Trial:
    seconds = []
    for side, setup in zip(("without", "with"), experiment, strict=True):
        notice(f"Tracing a replica {side} {name}...")
        seconds.append(_traced_seconds(predictor, setup, gain.task))
    return Trial(gain, Gain(gain.task, *seconds))


def _traced_seconds(predictor: Predictor, setup: Setup, task: Task) -> float:
    """Build `setup` on a scratch file system, and return the modelled time of the traced `task`."""
    assert predictor.scenario
    size = min(max(predictor.scenario.shape.size, _LEAST_BYTES), _MOST_BYTES)
    levels = ["d"] * min(predictor.scenario.workload.depth, _MOST_LEVELS)
    with scratch_filesystem(
        predictor.filesystem.name,
        size,
        mkfs_options=predictor.filesystem.replica_mkfs_options(setup.groups),
        mount_options=setup.mount_options,
    ) as scratch:
        replica = Replica(setup, scratch.path.joinpath(*levels))
        if task == "read":
            replica.create()
        scratch.remount()
        return _trace(predictor, scratch, replica.read if task == "read" else replica.create)


def _trace(predictor: Predictor, scratch: Scratch, work: Callable[[], None]) -> float:
    """Record `work`, and return the modelled time of its requests."""
    options = RecordOptions(probes=("io",), mode="full", duration=0)
    with temporary_directory() as directory:
        path = directory / "trial.seek"
        with recording(scratch.path, path, options):
            work()
            # Delayed writes belong to the work. Unlike sync(2), this leaves other disks alone.
            run_tool(["sync", "--file-system", scratch.path])
        with open_capture(path) as capture:
            io = Assessment(capture, predictor.model).of(analyse_io)
            if io is None or not capture.manifest.complete:
                reason = capture.manifest.why_incomplete or "it has no requests"
                raise SeekscopeError(
                    f"the trace of the replica is incomplete: {reason}",
                    "Try again when the machine is idle.",
                )
            return io.modelled_seconds


_CHUNK_BYTES = 1 << 20
_MAX_NAME_BYTES = 255
_INODE_FLAGS = {FileFlag.TOP_DIRECTORY: InodeFlag.TOP_DIRECTORY, FileFlag.SYNC: InodeFlag.SYNC}


class Replica:
    """The tree of `setup` at `top`. Whatever is neither a file nor a directory is an empty file."""

    def __init__(self, setup: Setup, top: Path) -> None:
        self._setup = setup
        self._top = top
        tree = setup.tree
        self._is_dir: list[bool] = (tree["kind"] == "dir").to_list()
        # Only a name's length is kept, so nothing in a capture can point outside `top`.
        names = [
            (b"%x" % row).ljust(min(len(name), _MAX_NAME_BYTES), b"_")
            for row, name in enumerate(tree["name"])
        ]
        renamed = Tree(tree.with_columns(name=pl.Series(names)))
        self._paths = list(renamed.paths(range(tree.height), os.fsencode(top)))

    def create(self) -> None:
        """Make the tree, in the order of its setup."""
        tree, order = self._setup.tree, self._setup.order
        sizes = (tree["size"] * (tree["kind"] == "file")).to_list()
        flags = tree["flags"].to_list()
        self._top.mkdir(parents=True, exist_ok=True)
        for row in range(tree.height) if order is None else order.tolist():
            if self._is_dir[row] and row:
                os.mkdir(self._paths[row])
            how = os.O_RDONLY if self._is_dir[row] else os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(self._paths[row], how, 0o600)
            try:
                for flag, inode_flag in _INODE_FLAGS.items():
                    if flags[row] & flag:
                        set_flag(descriptor, inode_flag)
                left = sizes[row]
                while left > 0:
                    left -= os.write(descriptor, bytes(min(left, _CHUNK_BYTES)))
            finally:
                os.close(descriptor)

    def read(self) -> None:
        """Read the whole tree: as the original would be walked, or in disk order."""
        if self._setup.in_disk_order:
            self._read_in_disk_order()
            return
        # The rows have the original's readdir order, which other names and hash seeds would lose.
        for path, is_dir in zip(self._paths, self._is_dir, strict=True):
            if is_dir:
                os.listdir(path)
            else:
                _read_file(path)

    def _read_in_disk_order(self) -> None:
        assessment = Assessment(list_tree(self._top).capture)
        order = assessment.of(analyse_order)
        regular = order.filter(assessment.tree.files["kind"].gather(order) == "file")
        for path in assessment.tree.paths(regular, self._paths[0]):
            _read_file(path)


def _read_file(path: bytes) -> None:
    with open(path, "rb", buffering=0) as file:
        while file.read(_CHUNK_BYTES):
            pass
