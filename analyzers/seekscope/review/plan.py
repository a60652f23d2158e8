# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning the options of `review` into a plan: the sides, the workloads and the looks."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_text
from seekscope.base.units import parse_duration
from seekscope.bench.runner import BenchOptions, check_runs
from seekscope.bench.side import Side, build_side
from seekscope.bench.workload import (
    APPLICATION,
    BenchWorkload,
    find_workload,
    parse_assignments,
    workloads_for,
)
from seekscope.filesystems.known import type_for_source
from seekscope.lab.kernel_build import KernelBuilder, read_options
from seekscope.review.costs import VerdictRules
from seekscope.review.sequence import DEFAULT_BUDGET, SIDES, looks_within
from seekscope.review.series import Series, open_series
from seekscope.sources.kernel.patch import PatchedFunction, read_patch

# For code that no workload is known to exercise.
_GENERAL_WORKLOADS = ["ports", "srctree", "fsync"]
_RELATIVE_PROGRAM = re.compile(r"^\s*(?=[\w.-]+/)")


@dataclass(frozen=True, kw_only=True)
class ReviewOptions:
    """The options that decide what a review runs. Each is named after its flag."""

    git: str | None = None
    mbox: Path | None = None
    tree: Path | None = None
    config: Path | None = None
    base: Path | None = None
    candidate: Path | None = None
    fs: str | None = None
    base_command: str | None = None
    candidate_command: str | None = None
    setup: str | None = None
    patch: Path | None = None
    workload: Sequence[str] = ()
    set: Sequence[str] = ()
    scale: float
    seed: int
    runs: int | None = None
    max_runs: int | None = None
    threshold: float = 5
    confidence: float = 99
    wall_time: bool = False
    disk: str | None = None
    span: str | None = None
    timeout: str | None = None

    @property
    def builds(self) -> bool:
        """Whether the kernels are built from source."""
        return self.git is not None or self.mbox is not None

    def command(self) -> list[str]:
        """Return the command that has these options."""
        words = ["seekscope", "review"]
        for field in fields(self):
            value, flag = getattr(self, field.name), f"--{field.name.replace('_', '-')}"
            for each in value if isinstance(value, list | tuple) else [value]:
                if each is True:
                    words.append(flag)
                elif each != field.default:
                    words += [flag, f"{each:g}" if isinstance(each, float) else str(each)]
        return words


@dataclass(frozen=True, kw_only=True)
class ReviewPlan:
    """What a review runs."""

    sides: Mapping[str, Side]  # Keyed by SIDES. With a `series`, `kernel` is where it is built.
    workloads: Sequence[BenchWorkload]
    options: BenchOptions
    rules: VerdictRules
    first_seed: int
    looks: Sequence[int]  # After how many pairs the runs are judged. The last is the budget.
    fixed_runs: bool
    changes: Sequence[PatchedFunction] | None  # None if no patch is known.
    series: Series | None
    builder: KernelBuilder | None
    command: list[str]  # It repeats the review.

    @property
    def seeds(self) -> range:
        """The seeds of all the pairs that it may run."""
        return range(self.first_seed, self.first_seed + self.looks[-1])

    @property
    def differing_keys(self) -> list[str]:
        """The keys in which the sides differ."""
        base, candidate = map(_meanings, self.sides.values())
        return [key for key in base if base[key] != candidate[key]]

    def describe(self, side: str) -> str:
        """Return the file system of a side, and all in which it differs from the other."""
        values, words = _meanings(self.sides[side]), [self.sides[side].fs]
        if self.series:
            words.append(self.series.descriptions[SIDES.index(side)])
        for key in self.differing_keys:
            if key != "fs" and not (self.series and key == "kernel"):
                words.append(f"{key} {printable(values[key])}" if values[key] else f"default {key}")
        return "; ".join(words)


def _meanings(side: Side) -> dict[str, str]:
    """Return each key's value as text, the same however its file spells it."""
    return {key: str(value or "") for key, value in msgspec.structs.asdict(side).items()} | {
        "mkfs_options": " ".join(side.mkfs_words),
        "mount_options": ",".join(side.mount_words),
        "setup": " ".join(side.setup_script.split()),
        "modules": " ".join(map(str, side.module_paths)),
        "settings": " ".join(f"{k}={v}" for k, v in sorted(side.settings.items())),
        "parameters": " ".join(f"{k}={v}" for k, v in sorted(side.parameters.items())),
    }


@contextlib.contextmanager
def open_plan(given: ReviewOptions) -> Iterator[ReviewPlan]:
    """Yield the plan. It refuses what it can without building or running anything."""
    _check_combination(given)
    rules = VerdictRules(
        threshold=given.threshold, confidence=given.confidence, wall_time=given.wall_time
    )
    options = BenchOptions(
        scale=given.scale,
        parameters=parse_assignments(given.set),
        disk=given.disk,
        span=given.span,
        timeout=parse_duration(given.timeout) if given.timeout else None,
    )
    with contextlib.ExitStack() as stack:
        series = builder = None
        if given.builds:
            series = stack.enter_context(open_series(given.tree or Path(), given.git, given.mbox))
            given = replace(given, git=series.revisions)
            builder, sides = _sides_to_build(given, series)
            changes = series.changes()
        else:
            sides = {name: _read_side(given, name) for name in SIDES}
            changes = read_patch(given.patch, _source_trees(sides)) if given.patch else None
        workloads = _choose_workloads(given, changes, sides)
        for side in sides.values():
            check_runs(workloads, side, options)
        looks = [given.runs] if given.runs else looks_within(given.max_runs or DEFAULT_BUDGET)
        names = given.workload or [workload.name for workload in workloads]
        yield ReviewPlan(
            sides=sides,
            workloads=workloads,
            options=options,
            rules=replace(rules, looks=len(looks), workload_count=len(workloads)),
            first_seed=given.seed,
            looks=looks,
            fixed_runs=bool(given.runs),
            changes=changes,
            series=series,
            builder=builder,
            command=replace(given, workload=names, tree=None).command(),
        )


def _check_combination(given: ReviewOptions) -> None:
    commands = [given.base_command, given.candidate_command]
    if any(commands) and not all(commands):
        raise SeekscopeError("only one side has a command", "Give both commands.")
    if not (given.builds or any(commands) or (given.base and given.candidate)):
        raise SeekscopeError(
            "a review needs two sides",
            "Give --git BASE..HEAD, --mbox FILE, --base and --candidate, or --base-command and "
            "--candidate-command.",
        )
    if given.fs and given.base and given.candidate:
        raise SeekscopeError("each side's file names its file system", "Drop --fs.")
    if given.runs and given.max_runs:
        raise SeekscopeError("--runs fixes the number of pairs", "Drop it or --max-runs.")
    if given.builds and given.patch:
        raise SeekscopeError("--patch is for sides that are built already", "Drop it.")
    if (given.tree or given.config) and not given.builds:
        raise SeekscopeError("--tree and --config are for a build", "Add --git or --mbox.")


def _read_side(given: ReviewOptions, name: str, **overrides: str | None) -> Side:
    """Return a side. Where only one has a file, both share it."""
    command = getattr(given, f"{name}_command")
    keys = {
        "fs": given.fs,
        "command": command and _RELATIVE_PROGRAM.sub('"$HERE"/', command),
    }
    side = build_side(getattr(given, name) or given.base or given.candidate, **keys | overrides)
    if given.setup:
        side.setup = [*filter(None, [side.setup_script]), given.setup]
    return side


def _sides_to_build(given: ReviewOptions, series: Series) -> tuple[KernelBuilder, dict[str, Side]]:
    has_file = given.base or given.candidate
    fs = given.fs or (None if has_file else type_for_source(series.files))
    sides = {name: _read_side(given, name, fs=fs, kernel="to be built") for name in SIDES}
    for side in sides.values():
        if side.modules or side.image or not side.filesystem.kernel_options:
            raise SeekscopeError(
                f"cannot build a kernel for that side with {side.fs}",
                "Leave out its modules and image, and choose a file system of Linux's own.",
            )
    options = [option for side in sides.values() for option in side.filesystem.kernel_options]
    if given.config:
        options += read_options(read_text(given.config), printable(given.config))
    builder = KernelBuilder(list(dict.fromkeys(options)))
    for side, tree in zip(sides.values(), series.trees, strict=True):
        side.kernel = str(builder.path_of(tree))
    return builder, sides


def _source_trees(sides: Mapping[str, Side]) -> list[Path]:
    """Return where the sources of a patch may be."""
    paths = [path for side in sides.values() for path in (side.kernel, *side.module_paths) if path]
    return [Path(), *(up for path in paths for up in (Path(path), *Path(path).parents))]


def _choose_workloads(
    given: ReviewOptions, changes: Sequence[PatchedFunction] | None, sides: Mapping[str, Side]
) -> list[BenchWorkload]:
    """Return the named workloads, else those that exercise the patch, else the default ones."""
    if not given.workload and any(side.command for side in sides.values()):
        return [APPLICATION]
    if any(side.filesystem.remote for side in sides.values()):
        default = ["dotdot"]
    else:
        default = _GENERAL_WORKLOADS if given.builds or given.patch else ["ports"]
    code = [change for change in changes or () if change.file.endswith((".c", ".h"))]
    exercising = [name for change in code for name in workloads_for(*change) or default]
    names = dict.fromkeys(given.workload or exercising or default)
    workloads = [find_workload(name) for name in names]
    if len({workload.name for workload in workloads}) < len(workloads):
        raise SeekscopeError("two workloads have the same name", "Rename one's file.")
    return workloads
