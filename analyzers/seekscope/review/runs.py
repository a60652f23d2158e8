# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running both sides in turn, and putting the review together."""

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.bench.results import BenchResult
from seekscope.bench.runner import BenchOptions, SideRunner, capture_paths, check_runs, open_runner
from seekscope.bench.side import Side
from seekscope.bench.workload import BenchWorkload, find_workload, workloads_for
from seekscope.render.console import notice
from seekscope.review.patch_check import CheckedChange, check_changes, patch_doubts, patch_warnings
from seekscope.review.verdict import Judgement, PairedResults, VerdictRules, judge_runs
from seekscope.sources.kernel.patch import PatchedFunction

SIDES = ("base", "candidate")
# Where captures are saved: by side and workload, then by seed.
CapturePaths = Mapping[tuple[str, str], Mapping[int, Path]]


class UntestableError(SeekscopeError):
    """A side did not boot, mount or run. Its status makes `git bisect run` skip the commit."""

    status = 125


@dataclass(frozen=True)
class ReviewPlan:
    """What a review runs."""

    sides: Mapping[str, Side]  # Keyed by SIDES.
    workloads: Sequence[BenchWorkload]
    options: BenchOptions
    seeds: Sequence[int]
    changes: Sequence[PatchedFunction] | None  # None if no patch was given.


@dataclass(frozen=True, kw_only=True)
class Review:
    """The verdict, with the runs and the checks behind it."""

    judgement: Judgement
    rules: VerdictRules
    pairings: list[PairedResults]
    patch: list[CheckedChange] | None
    warnings: list[str]


def choose_workloads(
    names: Sequence[str], changes: Sequence[PatchedFunction] | None, sides: Mapping[str, Side]
) -> list[BenchWorkload]:
    """Return the named workloads, else those that exercise the patch, else the default ones."""
    exercising = [name for change in changes or () for name in workloads_for(*change)]
    if any(side.filesystem.remote for side in sides.values()):
        default = ["dotdot"]
    else:
        default = ["ports"] if changes is None else ["ports", "srctree"]
    workloads = [find_workload(name) for name in dict.fromkeys(names or exercising or default)]
    if len({workload.name for workload in workloads}) < len(workloads):
        raise SeekscopeError("two workloads have the same name", "Rename one's file.")
    return workloads


def run_order(seeds: Sequence[int]) -> list[tuple[int, str]]:
    """Return (seed, side) in the order of running.

    A pair runs back to back and each side goes first in half of them, so drift favours neither.
    """
    orders = [SIDES if index % 2 else SIDES[::-1] for index in range(len(seeds))]
    random.Random(f"turns {seeds[0]}").shuffle(orders)
    return [(seed, side) for seed, order in zip(seeds, orders, strict=True) for side in order]


@contextlib.contextmanager
def kept_captures(
    plan: ReviewPlan, directory: Path | None, *, force: bool
) -> Iterator[CapturePaths]:
    """Yield a path under `directory` for each run's capture.

    With no `directory`, yield temporary paths for the first pairs only, which the comment draws.
    """
    with temporary_directory() as temporary:
        top, seeds = (directory, plan.seeds) if directory else (temporary, plan.seeds[:1])
        yield {
            (side, workload.name): capture_paths(top / side, workload, seeds, force=force)
            for side in SIDES
            for workload in plan.workloads
        }


def run_review(plan: ReviewPlan, rules: VerdictRules, captures: CapturePaths) -> Review:
    """Run each workload on both sides, and return the verdict. Progress goes to stderr."""
    for side in plan.sides.values():
        check_runs(plan.workloads, side, plan.options)
    with contextlib.ExitStack() as stack:
        runners = {}
        for name, side in plan.sides.items():
            with _untestable_on_error(name):
                runners[name] = stack.enter_context(open_runner(side, plan.options))
        base, candidate = (runners[name] for name in SIDES)
        patch = None
        if plan.changes is not None:
            patch = check_changes(plan.changes, base.binaries, candidate.binaries)
        warnings = [*_same_code_warning(base, candidate), *patch_warnings(patch)]
        doubts = list(patch_doubts(patch))
        for line in warnings + doubts:
            notice(f"warning: {line}")
        pairings = [_run_pairs(plan, workload, runners, captures) for workload in plan.workloads]
    # A host's build ids are known only after a run. Two sides on one machine share them anyway, so
    # that is worth a warning only with a patch.
    if patch is not None or base.side.host != candidate.side.host:
        warnings += _same_code_warning(*pairings[0])
    warnings += _run_warnings(pairings, rules)
    return Review(
        judgement=judge_runs(pairings, rules, doubts),
        rules=rules,
        pairings=pairings,
        patch=patch,
        warnings=list(dict.fromkeys(warnings)),
    )


@contextlib.contextmanager
def _untestable_on_error(side: str) -> Iterator[None]:
    try:
        yield
    except SeekscopeError as error:
        raise UntestableError(f"cannot test the {side}: {error.problem}", error.remedy) from error


def _run_pairs(
    plan: ReviewPlan,
    workload: BenchWorkload,
    runners: Mapping[str, SideRunner],
    captures: CapturePaths,
) -> PairedResults:
    notice(f"{workload.name}: starting both sides")
    with contextlib.ExitStack() as stack:
        series = {
            name: stack.enter_context(runners[name].start(workload, plan.seeds)) for name in SIDES
        }
        for name in SIDES:
            with _untestable_on_error(name):
                series[name].wait()
        order = run_order(plan.seeds)
        for number, (seed, name) in enumerate(order, start=1):
            notice(f"{workload.name}: run {number} of {len(order)}, the {name} with seed {seed}")
            with _untestable_on_error(name):
                series[name].run()
        benches = []
        for name in SIDES:
            with _untestable_on_error(name):
                benches.append(series[name].finish(captures[name, workload.name]))
    return PairedResults(*benches)


def _same_code_warning(
    base: SideRunner | BenchResult, candidate: SideRunner | BenchResult
) -> Iterator[str]:
    ids = base.build_ids
    if ids and ids == candidate.build_ids and None not in ids.values():
        yield f"Both sides have the same build id for {' and '.join(ids)}: they run the same code."


def _run_warnings(pairings: Sequence[PairedResults], rules: VerdictRules) -> Iterator[str]:
    runs = [run for pairing in pairings for side in pairing for run in side.runs]
    for run in runs:
        yield from run.warnings
        yield from (f"Not recorded: {key} ({why})." for key, why in run.not_recorded.items())
    if rules.wall_time and any(run.emulated for run in runs):
        yield "A side ran under emulation, so wall time does not decide."
