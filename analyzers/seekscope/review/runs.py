# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running both sides in turn, and putting the review together."""

import contextlib
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.bench.results import Bench
from seekscope.bench.runner import Method, Runner, check_run, open_runner
from seekscope.bench.side import Side
from seekscope.bench.workload import BenchWorkload, check_parameters, find_workload, workloads_for
from seekscope.review.functions import PatchedPlace, check_changes
from seekscope.review.verdict import Judgement, Pairing, Rules, judge
from seekscope.sources.kernel.patch import PatchedFunction

SIDES = ("base", "candidate")


class UntestableError(SeekscopeError):
    """A side did not boot, mount or run. Its status makes `git bisect run` skip the commit."""

    status = 125


@dataclass(frozen=True, kw_only=True)
class ReviewPlan:
    """What to run. `sides` is keyed by SIDES; `captures` by side and workload, then seed."""

    sides: Mapping[str, Side]
    workloads: Sequence[BenchWorkload]
    method: Method
    seeds: Sequence[int]
    changes: Sequence[PatchedFunction] | None
    captures: Mapping[tuple[str, str], Mapping[int, Path]]


@dataclass(frozen=True, kw_only=True)
class Review:
    """The outcome of a trial."""

    judgement: Judgement
    rules: Rules
    pairings: list[Pairing]
    patch: list[PatchedPlace] | None
    warnings: list[str]


def choose_workloads(
    names: Sequence[str], changes: Sequence[PatchedFunction] | None, sides: Mapping[str, Side]
) -> list[BenchWorkload]:
    """Return the workloads that were named, else those that the patch calls for, else a default."""
    exercising = [name for change in changes or () for name in workloads_for(*change)]
    if any(side.filesystem.remote for side in sides.values()):
        default = ["dotdot"]
    else:
        default = ["ports"] if changes is None else ["ports", "srctree"]
    workloads = [find_workload(name) for name in dict.fromkeys(names or exercising or default)]
    if len({workload.name for workload in workloads}) < len(workloads):
        raise SeekscopeError("two workloads have the same name", "Rename one's file.")
    return workloads


def turns(seeds: Sequence[int]) -> list[tuple[int, str]]:
    """Return (seed, side) in the order of running.

    A pair runs back to back and each side goes first in half of them, so drift favours neither.
    """
    orders = [SIDES if index % 2 else SIDES[::-1] for index in range(len(seeds))]
    random.Random(f"turns {seeds[0]}").shuffle(orders)
    return [(seed, side) for seed, order in zip(seeds, orders, strict=True) for side in order]


def run_review(trial: ReviewPlan, rules: Rules, progress: Callable[[str], None]) -> Review:
    """Run and judge `trial`, telling `progress` of each step."""
    for side in trial.sides.values():
        check_parameters(trial.workloads, [*trial.method.parameters, *side.parameters])
        for workload in trial.workloads:
            check_run(workload, side, trial.method)
    with contextlib.ExitStack() as stack:
        runners = {}
        for name, side in trial.sides.items():
            with _blaming(name):
                runners[name] = stack.enter_context(open_runner(side, trial.method))
        base, candidate = (runners[name] for name in SIDES)
        patch = None
        if trial.changes is not None:
            patch = check_changes(trial.changes, base.binaries, candidate.binaries)
        warnings = [*_same_code(base, candidate), *_patch_warnings(patch)]
        doubts = list(_doubts(patch))
        for line in warnings + doubts:
            progress(f"warning: {line}")
        pairings = [_run_pairs(trial, one, runners, progress) for one in trial.workloads]
    # A host tells its ids only once it runs. Two sides on one machine are expected to share them.
    if patch is not None or base.side.host != candidate.side.host:
        warnings += _same_code(*pairings[0])
    warnings += _run_warnings(pairings, rules)
    return Review(
        judgement=judge(pairings, rules, doubts),
        rules=rules,
        pairings=pairings,
        patch=patch,
        warnings=list(dict.fromkeys(warnings)),
    )


@contextlib.contextmanager
def _blaming(side: str) -> Iterator[None]:
    try:
        yield
    except SeekscopeError as error:
        raise UntestableError(f"cannot test the {side}: {error.problem}", error.remedy) from error


def _run_pairs(
    trial: ReviewPlan,
    workload: BenchWorkload,
    runners: Mapping[str, Runner],
    progress: Callable[[str], None],
) -> Pairing:
    progress(f"{workload.name}: starting both sides")
    with contextlib.ExitStack() as stack:
        series = {
            name: stack.enter_context(runners[name].start(workload, trial.seeds)) for name in SIDES
        }
        for name in SIDES:
            with _blaming(name):
                series[name].wait()
        order = turns(trial.seeds)
        for number, (seed, name) in enumerate(order, start=1):
            progress(f"{workload.name}: run {number} of {len(order)}, the {name} with seed {seed}")
            with _blaming(name):
                series[name].run()
        benches = []
        for name in SIDES:
            with _blaming(name):
                benches.append(series[name].finish(trial.captures[name, workload.name]))
    return Pairing(*benches)


def _same_code(base: Runner | Bench, candidate: Runner | Bench) -> Iterator[str]:
    ids = base.build_ids
    if ids and ids == candidate.build_ids and None not in ids.values():
        yield f"Both sides have the same build id for {' and '.join(ids)}: they run the same code."


def _patch_warnings(patch: list[PatchedPlace] | None) -> Iterator[str]:
    if patch is None:
        return
    for place in patch:
        if place.status in ("same", "not-found"):
            where = "is the same in both" if place.status == "same" else "is in neither"
            yield f"The patch changes {place.function}, which {where} of the sides' binaries."
    if all(place.status == "unchecked" for place in patch):
        yield "The patch was not checked against binaries: that takes functions and their symbols."
    if not any(place.workloads for place in patch):
        yield "No standard workload is known to exercise the patch."


def _doubts(patch: list[PatchedPlace] | None) -> Iterator[str]:
    statuses = {place.status for place in patch or () if place.function}
    if statuses and statuses <= {"same", "not-found"}:
        yield "No function of the patch differs between the sides: was the candidate rebuilt?"


def _run_warnings(pairings: Sequence[Pairing], rules: Rules) -> Iterator[str]:
    runs = [run for pairing in pairings for side in pairing for run in side.runs]
    for run in runs:
        yield from run.warnings
        yield from (f"Not recorded: {key} ({why})." for key, why in run.not_recorded.items())
    if rules.wall_time and any(run.emulated for run in runs):
        yield "A side ran under emulation, so wall time does not decide."
