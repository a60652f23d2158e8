# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The steps of `whatif`: from its flags to a scenario, and through every policy."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.output import check_output
from seekscope.base.units import parse_size
from seekscope.capture.writer import save_capture
from seekscope.disk.models import DiskModel
from seekscope.policies.volume import DoesNotFitError
from seekscope.render.console import progress_bar
from seekscope.replay.scenario import Scenario
from seekscope.replay.tuned_policy import TunedPolicy
from seekscope.whatif.replayer import Outcome, Replayer, Sweep

_FILL = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*")


@dataclass
class PolicyComparison:
    """The outcomes of one scenario."""

    scenario: Scenario
    model: DiskModel
    actual: Outcome | None
    policies: list[Outcome] = dataclasses.field(default_factory=list)
    sweeps: list[Sweep] = dataclasses.field(default_factory=list)
    not_replayed: dict[str, str] = dataclasses.field(
        default_factory=dict
    )  # A policy's name, and why.


def optional_size(text: str | None) -> int | None:
    """The bytes in `text`, if there is any."""
    return None if text is None else parse_size(text)


def parse_fill(text: str | None) -> float | None:
    """The share in "50%" or "0.5"."""
    if text is None:
        return None
    match = _FILL.fullmatch(text)
    if not match or (share := float(match[1]) / (100 if match[2] else 1)) >= 1:
        raise SeekscopeError(f"--fill cannot be {text!r}", "Write it like 50% or 0.5, below 100%.")
    return share


def reordered(scenario: Scenario, *, dirs_first: bool, writers: int, depth: int | None) -> Scenario:
    """`scenario` with its tree made in another order, or at another depth."""
    workload = scenario.workload
    if depth is not None:
        workload = dataclasses.replace(workload, depth=depth)
    if dirs_first:
        workload = workload.directories_first()
    if writers > 1:
        workload = workload.concurrent(writers)
    recorded = scenario.recorded and workload.steps is scenario.workload.steps
    return dataclasses.replace(scenario, workload=workload, recorded=recorded)


def output_paths(
    output: Path | None, choices: Sequence[TunedPolicy], *, force: bool
) -> dict[str, Path]:
    """Where to save the layout of each choice, by its name."""
    if output is None:
        return {}
    if output.is_dir():
        paths = {choice.name: output / f"{choice.name}.seek" for choice in choices}
    elif len(choices) == 1:
        paths = {choices[0].name: output}
    else:
        raise SeekscopeError(
            "a capture holds the layout of one policy",
            "Give one --policy, or an existing directory for --output.",
        )
    for path in paths.values():
        check_output(path, force=force)
    return paths


def compare_policies(
    replayer: Replayer,
    choices: Sequence[TunedPolicy],
    outputs: dict[str, Path],
    *,
    sweep: bool,
    force: bool,
) -> PolicyComparison:
    """Replay each of `choices`. One that does not fit is left out, unless none does."""
    comparison = PolicyComparison(replayer.scenario, replayer.model, replayer.actual())
    failure = None
    with progress_bar("Replaying") as progress:
        for done, choice in enumerate(choices):
            progress(done, len(choices))
            path = outputs.get(choice.name)
            keep = functools.partial(save_capture, path=path, force=force) if path else None
            try:
                comparison.policies.append(replayer.outcome(choice, keep))
                if sweep:
                    _sweep(replayer, choice, comparison)
            except DoesNotFitError as error:
                comparison.not_replayed[choice.name] = error.problem
                failure = error
    if failure and not comparison.policies:
        raise failure
    return comparison


def _sweep(replayer: Replayer, choice: TunedPolicy, comparison: PolicyComparison) -> None:
    best, sweep = replayer.sweep(choice)
    comparison.sweeps.append(sweep)
    if best != choice:
        comparison.policies.append(replayer.outcome(best))
