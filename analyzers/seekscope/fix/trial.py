# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix --try`: tracing a tree's shape on scratch file systems, without a fix and with it."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import run_tool
from seekscope.base.units import format_bytes
from seekscope.capture.reader import open_capture
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal, Setup, Task
from seekscope.findings.remedies import family
from seekscope.fix.replica import Replica
from seekscope.lab.mkfs import FILESYSTEMS
from seekscope.lab.scratch import Scratch, check_scratch, scratch_filesystem
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.record.session import recording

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


def check_trial(predictor: Predictor) -> None:
    """Fail, with the reason, where no fix for this tree can be tried."""
    kind = predictor.filesystem.type
    if kind not in FILESYSTEMS or not predictor.scenario:
        raise SeekscopeError(
            f"--try needs a tree on one of {', '.join(FILESYSTEMS)}"
            + (f", and this one is on {printable(kind)}" if predictor.scenario else ""),
            "Use `seekscope whatif` for a model, or `seekscope bench --host` for a real run.",
        )
    check_scratch()
    tree = predictor.scenario.workload.tree
    needed = int(tree["size"].sum()) + tree.height * _BYTES_PER_ENTRY
    if needed > shutil.disk_usage(_work_directory()).free // 2:
        raise SeekscopeError(
            f"a replica needs {format_bytes(needed)}, over half of what is free in "
            f"{printable(_work_directory())}",
            "Try a part of the tree, or set TMPDIR to a larger disk.",
        )


def run_trial(predictor: Predictor, proposal: Proposal, tell: Callable[[str], None]) -> Trial:
    """Carry out the experiment of `proposal`. `tell` is given a line before each side."""
    assert proposal.gain
    assert proposal.experiment
    task, seconds = proposal.gain.task, []
    for side, setup in zip(("without", "with"), proposal.experiment, strict=True):
        tell(f"Tracing a replica {side} {proposal.fix.id}...")
        seconds.append(_traced_seconds(predictor, setup, task))
    return Trial(proposal.gain, Gain(task, *seconds))


def _work_directory() -> Path:
    return Path(os.environ.get("TMPDIR") or "/var/tmp")


def _traced_seconds(predictor: Predictor, setup: Setup, task: Task) -> float:
    assert predictor.scenario
    size = min(max(predictor.scenario.shape.size, _LEAST_BYTES), _MOST_BYTES)
    levels = ["d"] * min(predictor.scenario.workload.depth, _MOST_LEVELS)
    with scratch_filesystem(
        predictor.filesystem.type,
        size,
        mkfs_options=_mkfs_options(predictor, setup),
        mount_options=setup.mount_options,
    ) as scratch:
        replica = Replica(setup, scratch.path.joinpath(*levels))
        if task == "read":
            replica.create()
        scratch.remount()
        return _trace(predictor, scratch, replica.read if task == "read" else replica.create)


def _mkfs_options(predictor: Predictor, setup: Setup) -> list[str]:
    assert predictor.scenario
    shape, filesystem = predictor.scenario.shape, predictor.filesystem
    if filesystem.type == "xfs":
        return ["-d", f"agcount={setup.groups or shape.groups}"]
    if family(predictor.manifest) != "ext" or not filesystem.geometry:
        return []
    unpooled = predictor.policy and predictor.policy.policy == "ext3"
    return [
        *("-b", str(shape.block_bytes), "-I", str(shape.inode_bytes)),
        *("-i", str(max(shape.group_bytes // shape.inodes_per_group, shape.block_bytes))),
        *(("-O", "^flex_bg") if unpooled else ()),
    ]


def _trace(predictor: Predictor, scratch: Scratch, work: Callable[[], None]) -> float:
    options = RecordOptions(probes=("io",), mode="full", duration=0)
    with tempfile.TemporaryDirectory(prefix="seekscope-", dir=_work_directory()) as directory:
        path = Path(directory) / "trial.seek"
        with recording(scratch.path, path, options):
            work()
            # Delayed writes belong to the work. Unlike sync(2), this leaves other disks alone.
            run_tool(["sync", "--file-system", scratch.path])
        with open_capture(path) as capture:
            io = Assessment(capture, predictor.model).of(analyse_io)
            if io is None or capture.manifest.lost_events:
                raise SeekscopeError(
                    "the trace of the replica is incomplete", "Try again when the machine is idle."
                )
            return io.modelled_seconds
