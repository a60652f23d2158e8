# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One workload under several allocation policies: what each costs, and what it pays for that."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import Layout, analyse_layout
from seekscope.analyses.walk import walk_seconds
from seekscope.capture.addresses import bytes_between
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.disk.models import DiskModel, DiskSpec, select_model
from seekscope.replay.engine import Replay
from seekscope.replay.result import capture_of, manifest_of
from seekscope.replay.scenario import Scenario
from seekscope.replay.tuned_policy import TunedPolicy
from seekscope.replay.write_cost import DEFAULT_CACHE_BYTES, write_cost_of

# A sweep keeps a default unless another value is better by more than this share.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Outcome:
    """What one layout costs. Times are modelled seconds; those of writes are by mode."""

    name: str
    tunables: dict[str, int]
    layout: Layout
    create_seconds: dict[str, float] | None
    remove_seconds: dict[str, float] | None
    atime_seconds: float | None
    # How much more of the fullest group the tree takes than of the average one, as a share of it.
    group_imbalance: float | None
    free_extents: int | None
    aged_walk_seconds: float | None


@dataclass(frozen=True)
class SweepStep:
    """One setting of a policy's tunables."""

    name: str
    walk_seconds: float
    aged_walk_seconds: float

    @property
    def seconds(self) -> float:
        """What a sweep makes least: one read of the new tree and one of the aged."""
        return self.walk_seconds + self.aged_walk_seconds


@dataclass(frozen=True)
class Sweep:
    """The settings that were tried on a policy, its own first, and the name of the best."""

    policy: str
    best: str
    trials: list[SweepStep]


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

    @property
    def model(self) -> DiskModel:
        """The disk under the replays."""
        return self._model_for(manifest_of(self.scenario.shape))

    def assess(self, capture: Capture) -> Assessment:
        """Put `capture` on the modelled disk."""
        return Assessment(capture, self._model_for(capture.manifest))

    def layout(self, choice: TunedPolicy) -> Assessment:
        """What `choice` makes of the workload."""
        return self.assess(capture_of(self._replay(choice), choice.name))

    def actual(self) -> Outcome | None:
        """The costs of the real file system's layout, where that is known."""
        capture = self.scenario.actual
        return self._outcome("actual", {}, self.assess(capture), None) if capture else None

    def outcome(
        self, choice: TunedPolicy, keep: Callable[[Capture], None] | None = None
    ) -> Outcome:
        """The costs under `choice`. `keep` is given the layout as it is before ageing."""
        fresh, aged_seconds = self._fresh_and_aged(choice)
        if keep:
            keep(fresh.capture)
        return self._outcome(choice.name, choice.tunables, fresh, aged_seconds)

    def sweep(self, choice: TunedPolicy) -> tuple[TunedPolicy, Sweep]:
        """Try the values of each tunable in turn, keeping the best so far of the others."""
        best, trials = choice, {choice.name: self._trial(choice)}
        for key, values in choice.kind.tunables.items():
            for value in values:
                tuned = best.tuned({key: value})
                if tuned.name not in trials:
                    trials[tuned.name] = self._trial(tuned)
                if trials[tuned.name].seconds < trials[best.name].seconds * (1 - _LEAST_GAIN):
                    best = tuned
        return best, Sweep(choice.name, best.name, list(trials.values()))

    def _model_for(self, manifest: Manifest) -> DiskModel:
        if isinstance(self.disk, DiskSpec):
            return dataclasses.replace(select_model(manifest, span=self.span), spec=self.disk)
        return select_model(manifest, self.disk, self.span)

    def _replay(self, choice: TunedPolicy) -> Replay:
        return choice.replay(self.scenario.workload, self.scenario.shape, self.seed)

    def _fresh_and_aged(self, choice: TunedPolicy) -> tuple[Assessment, float]:
        replay = self._replay(choice)
        fresh = self.assess(capture_of(replay, choice.name))
        choice.resume(replay, self.scenario.workload.ageing(self.seed))
        aged = capture_of(replay, choice.name)
        del replay  # The largest thing in memory.
        return fresh, walk_seconds(self.assess(aged))

    def _trial(self, choice: TunedPolicy) -> SweepStep:
        fresh, aged_seconds = self._fresh_and_aged(choice)
        return SweepStep(choice.name, walk_seconds(fresh), aged_seconds)

    def _outcome(
        self, name: str, tunables: dict[str, int], assessment: Assessment, aged: float | None
    ) -> Outcome:
        layout, capture = assessment.of(analyse_layout), assessment.capture
        assert layout, "a scenario always has a tree"
        write_cost = write_cost_of(assessment, self.cache_bytes)
        return Outcome(
            name=name,
            tunables=tunables,
            layout=layout,
            create_seconds=write_cost.create_seconds() if write_cost else None,
            remove_seconds=write_cost.remove_seconds() if write_cost else None,
            atime_seconds=write_cost.atime_seconds() if write_cost else None,
            group_imbalance=_imbalance(capture),
            free_extents=capture.table("free").height if "free" in capture.tables else None,
            aged_walk_seconds=aged,
        )


def _imbalance(capture: Capture) -> float | None:
    geometry = capture.manifest.filesystem.geometry if capture.manifest.filesystem else None
    extents = capture.table("extents", ["offset", "length"]).drop_nulls().sort("offset")
    if geometry is None or not extents.height:
        return None
    offsets, lengths = extents["offset"].to_numpy(), extents["length"].to_numpy()
    edges = geometry.first_offset + np.arange(geometry.groups + 1) * geometry.group_bytes
    held = bytes_between(edges, offsets, lengths)
    return float(held.max() - held.mean()) / geometry.group_bytes
