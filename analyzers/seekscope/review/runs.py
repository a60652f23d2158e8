# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Building and running both sides in turn, and putting the review together."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.bench.machines import HangError
from seekscope.bench.results import Run
from seekscope.bench.runner import SideRunner, WorkloadError, capture_paths, open_runner
from seekscope.bench.workload import BenchWorkload
from seekscope.lab.guest import ModuleError
from seekscope.lab.qemu import GuestError
from seekscope.render.console import notice
from seekscope.review.idle_commands import idle_doubts, idle_warnings
from seekscope.review.pairs import PairedResults
from seekscope.review.patch_check import (
    CheckedChange,
    check_changes,
    patch_doubts,
    patch_warnings,
    uncompiled_files,
)
from seekscope.review.plan import ReviewPlan
from seekscope.review.sequence import SIDES, is_decided, order_of_pair
from seekscope.review.verdict import Judgement, judge_runs

# Where captures are saved: by side and workload, then by seed.
CapturePaths = Mapping[tuple[str, str], Mapping[int, Path]]

_CODE_KEYS = {"kernel", "modules", "image"}


class UntestableError(SeekscopeError):
    """The candidate's code did not build, boot or mount. `git bisect run` skips on this status."""

    status = 125


@dataclass(frozen=True, kw_only=True)
class Review:
    """The verdict, with the runs and the checks behind it."""

    plan: ReviewPlan
    judgement: Judgement
    pairings: list[PairedResults]
    patch: list[CheckedChange] | None
    warnings: list[str]
    same_code: bool = False


@contextlib.contextmanager
def kept_captures(
    plan: ReviewPlan, directory: Path | None, *, force: bool
) -> Iterator[CapturePaths]:
    """Yield a path under `directory` for each run's capture.

    With no `directory`, yield temporary paths for the first pairs only, which a reply draws.
    """
    with temporary_directory() as temporary:
        top, seeds = (directory, plan.seeds) if directory else (temporary, plan.seeds[:1])
        yield {
            (side, workload.name): capture_paths(top / side, workload, seeds, force=force)
            for side in SIDES
            for workload in plan.workloads
        }


def run_review(
    plan: ReviewPlan, captures: CapturePaths, show_workload: Callable[[Judgement], None]
) -> Review:
    """Run each workload until it is decided, and return the verdict. Progress goes to stderr."""
    if plan.series and plan.builder:
        for name, tree in zip(SIDES, plan.series.trees, strict=True):
            with _setting_up(plan, name):
                plan.builder.build(tree, plan.series.check_out, name)
    with contextlib.ExitStack() as stack:
        runners = {}
        for name, side in plan.sides.items():
            with _setting_up(plan, name, may_be_its_code=False):
                runners[name] = stack.enter_context(open_runner(side, plan.workloads, plan.options))
        patch = None
        if plan.changes is not None:
            patch = check_changes(plan.changes, *(runners[name].binaries for name in SIDES))
        doubts = [*_same_code(plan, runners), *patch_doubts(patch)]
        warnings = [] if plan.series and doubts else list(patch_warnings(patch))
        for line in warnings + doubts:
            notice(f"warning: {line}")
        pairs = _Pairs(plan, runners, captures)
        # Runs could not lift such a doubt, so they are made only on request.
        for workload in plan.workloads if plan.fixed_runs or not doubts else ():
            if pairing := pairs.run(workload):
                show_workload(judge_runs([pairing], plan.rules, failures=pairs.failures))
            if pairs.unhealthy:
                break
        pairs.finish()
    same_code = list(_same_code(plan, runners))  # A host's build ids are known only now.
    doubts += [*same_code, *idle_doubts(pairs.pairings)]
    doubts = doubts or list(uncompiled_files(patch))
    warnings += [*_run_warnings(plan, pairs.pairings), *idle_warnings(pairs.pairings)]
    return Review(
        plan=plan,
        judgement=judge_runs(pairs.pairings, plan.rules, doubts, pairs.failures),
        pairings=pairs.pairings,
        patch=patch,
        same_code=bool(same_code),
        warnings=list(dict.fromkeys(warnings)),
    )


def _only_code_differs(plan: ReviewPlan) -> bool:
    return set(plan.differing_keys) <= _CODE_KEYS


@contextlib.contextmanager
def _setting_up(plan: ReviewPlan, side: str, *, may_be_its_code: bool = True) -> Iterator[None]:
    """Name the side in an error. The base takes each step first.

    So if the candidate fails, and differs in nothing but its code, the set-up is not at fault.
    """
    try:
        yield
    except SeekscopeError as error:
        its_code = may_be_its_code and side == "candidate" and _only_code_differs(plan)
        kind = (
            UntestableError if its_code and not isinstance(error, ModuleError) else SeekscopeError
        )
        raise kind(f"cannot test the {side}: {error.problem}", error.remedy) from error


class _Pairs:
    """Runs pairs on both sides, until a workload is decided or a side proves unhealthy."""

    def __init__(
        self, plan: ReviewPlan, runners: Mapping[str, SideRunner], captures: CapturePaths
    ) -> None:
        self.pairings: list[PairedResults] = []
        self.failures: dict[str, str] = {}  # By side: what kept it from finishing a run.
        self.unhealthy = False
        self._plan = plan
        self._runners = runners
        self._captures = captures

    def run(self, workload: BenchWorkload) -> PairedResults | None:
        """Return the results of `workload`, or None if a side failed in the first pair."""
        plan, pairing = self._plan, None
        notice(f"{workload.name}: starting both sides")
        self._on_both(lambda runner: runner.prepare(workload))
        self._on_both(SideRunner.wait)
        runs: dict[str, list[Run]] = {name: [] for name in SIDES}
        for number, seed in enumerate(plan.seeds):
            notice(f"{workload.name}: pair {number + 1}, with seed {seed}")
            self._run_pair(workload, seed, order_of_pair(plan.first_seed, number))
            if self.failures:
                break
            for name in order_of_pair(plan.first_seed, number):
                with _setting_up(plan, name):
                    keep = self._captures[name, workload.name].get(seed)
                    runs[name].append(self._runners[name].measure(workload, seed, keep))
            pairing = PairedResults(*(self._runners[s].result(workload, runs[s]) for s in SIDES))
            self.unhealthy = any(side.runs[-1].faults for side in pairing)
            if self.unhealthy or (number + 1 in plan.looks and is_decided(pairing, plan.rules)):
                break
        self.pairings += [pairing] if pairing else []
        return pairing

    def finish(self) -> None:
        """End both recordings, which may show further losses."""
        if not self.failures:
            self._on_both(SideRunner.finish)

    def _on_both(self, step: Callable[[SideRunner], None]) -> None:
        for name in SIDES:
            with _setting_up(self._plan, name):
                step(self._runners[name])

    def _run_pair(self, workload: BenchWorkload, seed: int, order: Sequence[str]) -> None:
        """Run both sides even if one fails, as the other tells whether the workload is at fault."""
        errors = {}
        # Guests share nothing but time, so they take turns only if that is judged.
        apart = all(side.in_guest for side in self._plan.sides.values())
        for turn in [order] if apart and not self._plan.rules.wall_time else zip(order):
            for name in turn:
                self._runners[name].start_run(workload, seed)
            for name in turn:
                try:
                    self._runners[name].end_run(workload)
                except SeekscopeError as error:
                    errors[name] = error
        for name in (name for name in SIDES if name in errors):
            if not self._is_ill_health(name, errors[name]):
                with _setting_up(self._plan, name):
                    raise errors[name]
            self.failures[name], self.unhealthy = errors[name].problem, True

    def _is_ill_health(self, side: str, error: SeekscopeError) -> bool:
        if isinstance(error, WorkloadError):
            return bool(error.faults) or (side == "candidate" and _only_code_differs(self._plan))
        return self._plan.sides[side].in_guest and isinstance(error, GuestError | HangError)


def _same_code(plan: ReviewPlan, runners: Mapping[str, SideRunner]) -> Iterator[str]:
    """Yield a doubt if the sides are meant to differ in their code alone, and do not."""
    base, candidate = (runners[name] for name in SIDES)
    names_code = base.side.in_guest or base.side.host != candidate.side.host
    is_about_code = names_code and set(plan.differing_keys) <= {*_CODE_KEYS, "host"}
    ids = base.build_ids
    if not (ids and ids == candidate.build_ids and None not in ids.values()):
        return
    if is_about_code or plan.changes is not None:
        remedy = "Rebuild the candidate, or check its paths."
        if plan.series:
            remedy = "If the patch changes code, turn that on with --fs or --config."
        yield (
            f"Both sides have the same build id for {' and '.join(ids)}, so they run the same "
            f"code. {remedy}"
        )


def _run_warnings(plan: ReviewPlan, pairings: Sequence[PairedResults]) -> Iterator[str]:
    runs = [run for pairing in pairings for side in pairing for run in side.runs]
    if not plan.differing_keys:
        yield "The sides do not differ, so this measures only the noise."
    for run in runs:
        yield from run.warnings
        yield from (f"Health was not fully checked: {why}." for why in run.unchecked)
        # A key with a dot is a detail of a probe that did record, and no cost needs one.
        missing = ((key, why) for key, why in run.not_recorded.items() if "." not in key)
        yield from (f"Not recorded: {key} ({why})." for key, why in missing)
    if plan.rules.wall_time and any(run.emulated for run in runs):
        yield "A side ran under emulation, so wall time does not decide."
