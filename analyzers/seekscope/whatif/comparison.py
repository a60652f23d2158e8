# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replaying one workload under several allocation policies, and pricing each layout."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import Layout, analyse_layout
from seekscope.analyses.walk import walk_seconds
from seekscope.base.errors import SeekscopeError
from seekscope.base.output import check_output
from seekscope.capture.addresses import bytes_between
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.writer import save_capture
from seekscope.disk.choice import select_model
from seekscope.disk.models import DiskModel, DiskSpec
from seekscope.policies.volume import DoesNotFitError
from seekscope.render.console import progress_bar
from seekscope.replay.result import capture_of, manifest_of_shape
from seekscope.replay.scenario import Scenario
from seekscope.replay.tuned_policy import TunedPolicy
from seekscope.replay.write_cost import DEFAULT_CACHE_BYTES, write_cost_of

# A sweep keeps a default unless another value is better by more than this share.
_MIN_GAIN = 0.01


@dataclass(frozen=True)
class LayoutCosts:
    """What one layout costs, in modelled seconds. The times of writes are keyed by mode."""

    name: str
    tunables: dict[str, int]
    layout: Layout
    create_seconds: dict[str, float] | None
    remove_seconds: dict[str, float] | None
    atime_seconds: float | None
    # The tree's bytes in its fullest group less those in the average one, as a share of a group.
    group_imbalance: float | None
    free_extents: int | None
    aged_walk_seconds: float | None


@dataclass(frozen=True)
class SweepStep:
    """The read times under one setting of a policy's tunables."""

    name: str
    walk_seconds: float
    aged_walk_seconds: float

    @property
    def seconds(self) -> float:
        """What a sweep minimises: one read of the new tree plus one of the aged."""
        return self.walk_seconds + self.aged_walk_seconds


@dataclass(frozen=True)
class Sweep:
    """The settings that were tried on a policy, its own first, and the name of the best."""

    policy: str
    best: str
    trials: list[SweepStep]


@dataclass
class PolicyComparison:
    """The result of `whatif`: the costs of one scenario under each policy."""

    scenario: Scenario
    model: DiskModel
    actual: LayoutCosts | None
    baseline: LayoutCosts | None = None  # The same replay under the file system's own policy.
    policies: list[LayoutCosts] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    not_replayed: dict[str, str] = field(default_factory=dict)  # The reason, by policy.


@dataclass(frozen=True)
class Replayer:
    """Replays one scenario and prices the layouts.

    `disk` and `span` are as for `select_model`, but a disk may also be given by its figures.
    """

    scenario: Scenario
    disk: str | DiskSpec | None = None
    span: str | None = None
    cache_bytes: int = DEFAULT_CACHE_BYTES
    seed: int = 0
    usual: DiskModel | None = None  # The input's own model, which serves if there is no `disk`.

    @property
    def model(self) -> DiskModel:
        """The disk under the replays."""
        return self._model_for(manifest_of_shape(self.scenario.shape))

    def actual(self) -> LayoutCosts | None:
        """Return the costs of the real file system's layout, if that is known."""
        capture = self.scenario.actual
        return self._price("actual", {}, self._assess(capture), None) if capture else None

    def costs(
        self, policy: TunedPolicy, keep: Callable[[Capture], None] | None = None
    ) -> LayoutCosts:
        """Return the costs under `policy`. `keep` is called with the layout, before ageing."""
        fresh, aged_seconds = self._fresh_and_aged(policy)
        if keep:
            keep(fresh.capture)
        return self._price(policy.name, policy.tunables, fresh, aged_seconds)

    def sweep(self, policy: TunedPolicy) -> tuple[TunedPolicy, Sweep]:
        """Return the best setting and all that were tried, varying one tunable at a time."""
        best, steps = policy, {policy.name: self._sweep_step(policy)}
        for key, values in policy.policy_class.tunables.items():
            for value in values:
                tuned = best.tuned({key: value})
                if tuned.name not in steps:
                    steps[tuned.name] = self._sweep_step(tuned)
                if steps[tuned.name].seconds < steps[best.name].seconds * (1 - _MIN_GAIN):
                    best = tuned
        return best, Sweep(policy.name, best.name, list(steps.values()))

    def _assess(self, capture: Capture) -> Assessment:
        """Return `capture` on the modelled disk."""
        return Assessment(capture, self._model_for(capture.manifest))

    def _model_for(self, manifest: Manifest) -> DiskModel:
        if isinstance(self.disk, DiskSpec):
            model = select_model(manifest, "hdd-uncached", self.span)
            return dataclasses.replace(model, spec=self.disk)
        if self.usual and not self.disk:
            model = select_model(manifest, self.usual.name, self.span)
            return dataclasses.replace(model, basis=self.usual.basis)
        return select_model(manifest, self.disk, self.span)

    def _fresh_and_aged(self, policy: TunedPolicy) -> tuple[Assessment, float]:
        """Return the new layout, and the time to read it after ageing."""
        replay = policy.replay(self.scenario.workload, self.scenario.shape, self.seed)
        fresh = self._assess(capture_of(replay, policy.name))
        policy.resume(replay, self.scenario.workload.ageing(self.seed))
        aged = capture_of(replay, policy.name)
        del replay  # The largest thing in memory.
        return fresh, walk_seconds(self._assess(aged))

    def _sweep_step(self, policy: TunedPolicy) -> SweepStep:
        fresh, aged_seconds = self._fresh_and_aged(policy)
        return SweepStep(policy.name, walk_seconds(fresh), aged_seconds)

    def _price(
        self, name: str, tunables: dict[str, int], assessment: Assessment, aged: float | None
    ) -> LayoutCosts:
        layout, capture = assessment.of(analyse_layout), assessment.capture
        assert layout, "a scenario always has a tree"
        write_cost = write_cost_of(assessment, self.cache_bytes)
        return LayoutCosts(
            name=name,
            tunables=tunables,
            layout=layout,
            create_seconds=write_cost.create_seconds() if write_cost else None,
            remove_seconds=write_cost.remove_seconds() if write_cost else None,
            atime_seconds=write_cost.atime_seconds() if write_cost else None,
            group_imbalance=_imbalance(assessment),
            free_extents=capture.table("free").height if "free" in capture.tables else None,
            aged_walk_seconds=aged,
        )


def _imbalance(assessment: Assessment) -> float | None:
    capture, geometry = assessment.capture, assessment.filesystem.geometry
    extents = capture.table("extents", ["offset", "length"]).drop_nulls().sort("offset")
    if geometry is None or not extents.height:
        return None
    offsets, lengths = extents["offset"].to_numpy(), extents["length"].to_numpy()
    edges = geometry.first_offset + np.arange(geometry.groups + 1) * geometry.group_bytes
    held = bytes_between(edges, offsets, lengths)
    return float(held.max() - held.mean()) / geometry.group_bytes


def output_paths(
    output: Path | None, policies: Sequence[TunedPolicy], *, force: bool
) -> dict[str, Path]:
    """Return where to save each policy's layout, by its name."""
    if output is None:
        return {}
    if output.is_dir():
        paths = {policy.name: output / f"{policy.name}.seek" for policy in policies}
    elif len(policies) == 1:
        paths = {policies[0].name: output}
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
    policies: Sequence[TunedPolicy],
    outputs: dict[str, Path],
    *,
    own: TunedPolicy | None = None,
    sweep: bool,
    force: bool,
) -> PolicyComparison:
    """Replay `policies`, and the `own` one. One that does not fit is left out, unless none fits."""
    comparison = PolicyComparison(replayer.scenario, replayer.model, replayer.actual())
    failure = None
    with progress_bar("Replaying") as progress:
        for done, policy in enumerate(policies):
            progress(done, len(policies))
            path = outputs.get(policy.name)
            keep = functools.partial(save_capture, path=path, force=force) if path else None
            try:
                comparison.policies.append(replayer.costs(policy, keep))
                if sweep:
                    best, tried = replayer.sweep(policy)
                    comparison.sweeps.append(tried)
                    if best != policy:
                        comparison.policies.append(replayer.costs(best))
            except DoesNotFitError as error:
                comparison.not_replayed[policy.name] = error.problem
                failure = error
    if failure and not comparison.policies:
        raise failure
    if own:
        # A user's file may have the name of the file system's own policy.
        impostor = any(policy.name == own.name and policy.source for policy in policies)
        namesakes = (each for each in comparison.policies if each.name == own.name)
        listed = None if impostor else next(namesakes, None)
        try:
            comparison.baseline = listed or replayer.costs(own)
        except DoesNotFitError as error:
            comparison.not_replayed[own.name] = error.problem
    return comparison
