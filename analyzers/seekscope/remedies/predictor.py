# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Predicting a remedy's gain, by replaying the tree on a model of its own allocator."""

import dataclasses
import functools
from typing import Any

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.history import History
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.walk import walk_seconds
from seekscope.capture.addresses import Integers
from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import depth_first_order
from seekscope.remedies.remedy import Forecast, Gain, Setup
from seekscope.replay.result import capture_of
from seekscope.replay.scenario import Scenario, recorded_scenario, scanned_scenario
from seekscope.replay.tuned_policy import TunedPolicy, choose_policy
from seekscope.replay.workload import Workload
from seekscope.replay.write_cost import WriteCost, write_cost_of


class Predictor:
    """The tree of a capture, ready to be replayed. Get it with `assessment.of(Predictor)`.

    `scenario` is how the tree was made and `actual` is how it lies. Both are None with no tree.
    """

    def __init__(self, assessment: Assessment) -> None:
        self.manifest = assessment.manifest
        self.filesystem = assessment.filesystem
        self.scenario: Scenario | None = None
        self.actual: Assessment | None = None
        self.model = assessment.model
        self._capture = assessment.capture
        if "files" in assessment.capture.tables:
            self.scenario, self.actual = scanned_scenario(assessment.capture), assessment
        elif (history := History(assessment.capture)).survivors:
            self.scenario = recorded_scenario(assessment.capture, history)
            self.actual = (
                Assessment(self.scenario.actual, self.model) if self.scenario.actual else None
            )

    @functools.cached_property
    def creation(self) -> Scenario | None:
        """The steps that made the tree, if they were recorded, or else `scenario`."""
        if self.scenario and not self.scenario.recorded:
            history = History(self._capture)
            return recorded_scenario(self._capture, history) if history.survivors else self.scenario
        return self.scenario

    @functools.cached_property
    def write_cost(self) -> WriteCost | None:
        """The costs of writing the tree as it lies."""
        return write_cost_of(self.actual) if self.actual else None

    @functools.cached_property
    def policy(self) -> TunedPolicy | None:
        """The policy that models this file system, or None if there is none, or no tree."""
        if not (self.scenario and self.actual and self.filesystem.geometry):
            return None
        policies = [choose_policy(name).on(self.manifest) for name in self.filesystem.policies]
        if len(policies) < 2:
            return policies[0] if policies else None
        # An image does not say which kernel filled it, so take the policy that fits it best.
        wanted = _locality(self.actual)
        return min(
            policies, key=lambda each: abs(_locality(self._replayed(each, self._workload)) - wanted)
        )

    @property
    def _workload(self) -> Workload:
        assert self.scenario
        return self.scenario.workload

    @functools.cached_property
    def current_layout(self) -> Setup:
        """The tree, created in the order of its data on the disk, to imitate its layout."""
        assert self.actual
        tree = self._workload.tree
        if "id" not in tree.columns or not self.filesystem.lists_in_hash_order:
            return Setup(tree, is_existing=True)
        starts = (
            self.actual.capture.table("extents").filter(role="data").unique("file", keep="first")
        )
        rows = tree.join(starts, left_on="id", right_on="file", how="left", maintain_order="left")
        return Setup(tree, _parents_first(rows), is_existing=True)

    def on_the_tree(self, **changes: Any) -> tuple[Setup, Setup]:
        """Return an experiment on the tree as it lies: without these `changes`, and with them."""
        return self.current_layout, dataclasses.replace(self.current_layout, **changes)

    @functools.cached_property
    def fresh_untar(self) -> Setup:
        """The tree, created one directory at a time in its original order, as by tar."""
        tree, order = self._workload.tree, None
        if self.filesystem.lists_in_hash_order:
            inodes = tree["ino"].fill_null(0).rank("ordinal").to_numpy().astype(np.int64)
            order = depth_first_order(tree["parent"].fill_null(0).to_numpy(), inodes)
        return Setup(tree, order)

    def read_seconds(self, setup: Setup, depth: int | None = None) -> float:
        """Return the predicted walk time of `setup` under the file system's own policy."""
        assert self.policy
        depth = self._workload.depth if depth is None else depth
        workload = Workload.of_tree(setup.tree, depth, setup.order)
        return walk_seconds(self._replayed(self.policy, workload, setup.groups))

    def compare_reads(self, old: Setup, new: Setup) -> Forecast:
        """Return the predicted walk times of two setups, which are also the experiment."""
        assert self.actual
        # The tree itself was made in the old way, and has only aged since.
        before = min(self.read_seconds(old), walk_seconds(self.actual))
        return Forecast(Gain("read", before, self.read_seconds(new)), (old, new), is_rough=True)

    def recorded_seconds(self, policy: TunedPolicy, depth: int | None = None) -> float:
        """Return the predicted walk time of the steps that made the tree, under `policy`."""
        assert self.creation
        workload = self.creation.reordered(dirs_first=False, writers=1, depth=depth).workload
        replay = policy.replay(workload, self.creation.shape)
        return walk_seconds(Assessment(capture_of(replay, policy.name), self.model))

    def _replayed(
        self, policy: TunedPolicy, workload: Workload, groups: int | None = None
    ) -> Assessment:
        assert self.scenario
        replay = policy.replay(workload, self.scenario.shape.changed(groups=groups))
        return Assessment(capture_of(replay, policy.name), self.model)


def _locality(assessment: Assessment) -> float:
    layout = assessment.of(analyse_layout)
    return (layout and layout.dir_locality) or 0.0


def _parents_first(rows: pl.DataFrame) -> Integers:
    """Return the rows by "offset", with each directory just before the first entry below it."""
    keys = rows["offset"].backward_fill().forward_fill().fill_null(0).to_list()
    parents = rows["parent"].to_list()
    for row in range(len(keys) - 1, 0, -1):
        keys[parents[row]] = min(keys[parents[row]], keys[row])
    return np.argsort(keys, kind="stable")


def without_flag(tree: pl.DataFrame, flag: FileFlag) -> pl.DataFrame:
    """Return `tree` with `flag` cleared throughout."""
    return tree.with_columns(pl.col("flags") - (pl.col("flags") & int(flag)))
