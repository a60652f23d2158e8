# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix --try`: tracing a replica of a tree on scratch file systems, without a fix and with it."""

import contextlib
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.directories import temporary_directory, work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.programs import run_tool
from seekscope.base.units import format_bytes
from seekscope.capture.reader import open_capture
from seekscope.copy.copier import copy_tree
from seekscope.filesystems.known import loop_types
from seekscope.fix.ranking import Proposal
from seekscope.fix.replica import Replica, read_file
from seekscope.lab.scratch import Scratch, check_scratch, cloned_filesystem, scratch_filesystem
from seekscope.order.disk_order import analyse_order
from seekscope.relayout.moves import Relayout
from seekscope.remedies.actions import local_path
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Gain, Setup, Task
from seekscope.render.console import notice
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from seekscope.sources.scan.scan import list_tree, scan_tree

_TOLERANCE = 0.25
_LEAST_SHARE_CLONED = 0.98
_LEAST_BYTES = 320 << 20  # What mkfs.xfs needs.
_MOST_BYTES = 2 << 40
_BYTES_PER_ENTRY = 8192  # An inode, a name and the unused end of a block, with room to spare.
_MOST_LEVELS = 8  # No allocator tells depths apart beyond this.


@dataclass(frozen=True)
class Trial:
    """A prediction, and the same figures from the two traces, on the same disk model."""

    predicted: Gain
    traced: Gain
    why_not_aged: str | None = None  # Why it ran on a new file system, and not on a clone.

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
    runner = _TrialRunner(predictor)
    trials = {name: runner.run(name, *each) for name, each in experiments.items()}
    return {name: trial for name, trial in trials.items() if trial}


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


class _TrialRunner:
    """Runs experiments: on clones of the real file system, or else on new ones."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._why_no_clone = _why_no_clone(predictor)
        self._seconds: dict[tuple[int, Task], float] = {}  # Fixes share the side without them.

    def run(self, name: str, gain: Gain, experiment: Sequence[Setup]) -> Trial | None:
        """Trace both sides of the experiment of the fix `name`."""
        why_new, seconds = self._why_no_clone, []
        if why_new and experiment[1].change == "relayout":
            notice(f"{name} was not tried: it needs an aged replica, and {why_new}.")
            return None
        for side, setup in zip(("without", "with"), experiment, strict=True):
            if (id(setup), gain.task) not in self._seconds:
                notice(f"Tracing a replica {side} {name}...")
                self._seconds[id(setup), gain.task] = self._traced_seconds(setup, gain.task)
            if why_new != self._why_no_clone:  # The clone failed. Both sides must be on one kind.
                self._seconds.clear()
                return self.run(name, gain, experiment)
            seconds.append(self._seconds[id(setup), gain.task])
        return Trial(gain, Gain(gain.task, *seconds), None if experiment[0].groups else why_new)

    def _traced_seconds(self, setup: Setup, task: Task) -> float:
        """Build `setup` on a scratch file system, and return the modelled time of `task`."""
        with contextlib.ExitStack() as stack:
            scratch, top = self._clone(setup, stack) or self._new(setup, stack)
            replica = None if top.exists() and setup.is_existing else Replica(setup, top)
            if replica and task == "create":
                work = replica.create
            else:
                if replica:
                    replica.create()
                top = _changed(setup, top, self._predictor)
                is_plain = setup.reader == "walk" and not setup.change
                work = replica.read if replica and is_plain else lambda: _read(setup, top)
            scratch.remount()
            return _trace(self._predictor, scratch, work)

    def _clone(self, setup: Setup, stack: contextlib.ExitStack) -> tuple[Scratch, Path] | None:
        """Return a clone and the place of the setup's tree in it, or None if there can be none."""
        if self._why_no_clone or setup.groups:
            return None
        filesystem, actual = self._predictor.filesystem, self._predictor.actual
        path = os.path.relpath(self._predictor.manifest.path or "", filesystem.info.mount_point)
        try:
            scratch = stack.enter_context(cloned_filesystem(filesystem, setup.mount_options))
            top = scratch.path / os.fsdecode(from_printable(path))
            if not (actual and top.is_dir() and top.resolve() == top and _lies_as(actual, top)):
                raise SeekscopeError("the tree has changed since its scan, or in the last minute")
        except (SeekscopeError, OSError) as error:
            self._why_no_clone = str(getattr(error, "problem", error))
            return None
        beside = top if top == scratch.path else top.parent
        return scratch, top if setup.is_existing else beside / f"replica-{os.getpid()}"

    def _new(self, setup: Setup, stack: contextlib.ExitStack) -> tuple[Scratch, Path]:
        scenario, filesystem = self._predictor.scenario, self._predictor.filesystem
        assert scenario
        scratch = stack.enter_context(
            scratch_filesystem(
                filesystem.name,
                min(max(scenario.shape.size, _LEAST_BYTES), _MOST_BYTES),
                mkfs_options=filesystem.replica_mkfs_options(setup.groups),
                mount_options=setup.mount_options,
            )
        )
        depth = min(max(scenario.workload.depth, 1), _MOST_LEVELS)
        return scratch, scratch.path.joinpath(*["d"] * depth)


def _why_no_clone(predictor: Predictor) -> str | None:
    if local_path(predictor.manifest) is None:
        return "the tree is not mounted on this machine"
    return "the input has no scan" if predictor.scenario and predictor.scenario.recorded else None


def _lies_as(scan: Assessment, top: Path) -> bool:
    """Return whether nearly all of the scan's extents are in the tree at `top`."""
    ours, theirs = (each.table("extents")["offset"] for each in (scan.capture, scan_tree(top)))
    return bool(ours.is_in(theirs.implode()).sum() >= _LEAST_SHARE_CLONED * len(ours))


def _changed(setup: Setup, top: Path, predictor: Predictor) -> Path:
    """Carry out the setup's change, and return where the tree is then."""
    if setup.change == "copy":
        copy = f"{top}.new-{os.getpid()}"
        copy_tree(os.fspath(top), copy, None, lambda *_: None)
        return Path(copy)
    if setup.change == "relayout":
        job = Relayout(path=top, rate=None)
        job.move(job.plan(Assessment(job.scan().capture, predictor.model)), lambda *_: None)
    return top


def _read(setup: Setup, top: Path) -> None:
    if setup.reader != "disk-order":
        sort = "--sort=inode" if setup.reader == "inode-order" else "--sort=none"
        # tar would not read the files for /dev/null.
        run_tool(["tar", sort, "--ignore-failed-read", "-C", top, "-Scf", "/dev/zero", "."])
        return
    assessment = Assessment(list_tree(top).capture)
    order = assessment.of(analyse_order)
    regular = order.filter(assessment.tree.files["kind"].gather(order) == "file")
    for path in assessment.tree.paths(regular, os.fsencode(top)):
        read_file(path)


def _trace(predictor: Predictor, scratch: Scratch, work: Callable[[], None]) -> float:
    """Record `work`, and return the modelled time of its requests."""
    options = RecordOptions(probes=("io",), mode="full", duration=0)
    with temporary_directory() as directory:
        path = directory / "trial.seek"
        with recording(scratch.path, path, options):
            work()
            # Delayed writes belong to the work. A sync would leave XFS's in its log.
            run_tool(["mount", "-o", "remount,ro", scratch.path])
        with open_capture(path) as capture:
            io = Assessment(capture, predictor.model).of(analyse_io)
            if io is None or not capture.manifest.complete:
                reason = capture.manifest.why_incomplete or "it has no requests"
                raise SeekscopeError(
                    f"the trace of the replica is incomplete: {reason}",
                    "Try again when the machine is idle.",
                )
            return io.modelled_seconds
