# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What pricing a fix needs: the tree, and a model of the file system's own allocator."""

import functools

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.history import History
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.walk import walk_seconds
from seekscope.base.escape import from_printable, shell_word
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import FileSystemInfo
from seekscope.capture.tree import walk_order
from seekscope.findings.proposal import Setup
from seekscope.findings.remedies import family
from seekscope.replay.result import capture_of
from seekscope.replay.scenario import Scenario, recorded_scenario, scanned_scenario
from seekscope.replay.tuned_policy import TunedPolicy, choose_policy
from seekscope.replay.workload import Workload
from seekscope.replay.write_cost import WriteCost, write_cost_of

_FFS_POLICIES = ("ffs-dirpref", "ffs-depth", "ffs-old")
_POLICIES = {"ext2": "ext3", "ext3": "ext3", "ext4": "ext4", "xfs": "xfs", "ext2fs": "ext2-fixed"}


class Predictor:
    """One capture, as the fixes see it. `scenario` and `actual` are None if it has no tree."""

    def __init__(self, assessment: Assessment) -> None:
        self.manifest = manifest = assessment.manifest
        self.filesystem = manifest.filesystem or FileSystemInfo(type="unknown")
        self.traced = "io" in assessment.capture.tables
        self.scenario: Scenario | None = None
        self.actual: Assessment | None = None
        self.model = assessment.model
        if "files" in assessment.capture.tables:
            self.scenario, self.actual = scanned_scenario(assessment.capture), assessment
        elif (history := History(assessment.capture)).survivors:
            self.scenario = recorded_scenario(assessment.capture, history)
            self.actual = (
                Assessment(self.scenario.actual, self.model) if self.scenario.actual else None
            )

    @property
    def device(self) -> str:
        """The file system's device, as a word for a shell."""
        return shell_word(from_printable(self.filesystem.device or "DEVICE"))

    @functools.cached_property
    def write_cost(self) -> WriteCost | None:
        """The costs of writing the tree as it lies."""
        return write_cost_of(self.actual) if self.actual else None

    @functools.cached_property
    def policy(self) -> TunedPolicy | None:
        """The policy that stands for this file system, if there is one and a tree to replay."""
        if not (self.scenario and self.actual and self.filesystem.geometry):
            return None
        if self.filesystem.type != "ufs":
            name = _POLICIES.get(self.filesystem.type)
            if self._lists_by_hash and self.filesystem.features:
                name = "ext4" if "flex_bg" in self.filesystem.features else "ext3"
            return choose_policy(name) if name else None
        # An image does not say which kernel filled it, so take the policy that fits it best.
        wanted = _locality(self.actual)
        return min(
            (choose_policy(name).on(self.manifest) for name in _FFS_POLICIES),
            key=lambda choice: abs(_locality(self._replayed(choice, self._workload)) - wanted),
        )

    @property
    def _workload(self) -> Workload:
        assert self.scenario
        return self.scenario.workload

    @functools.cached_property
    def as_it_lies(self) -> Setup:
        """A rebuild that comes as near to the present layout as an order of creation can."""
        assert self.actual
        tree = self._workload.tree
        if "id" not in tree.columns or not self._lists_by_hash:
            return Setup(tree)
        starts = (
            self.actual.capture.table("extents").filter(role="data").unique("file", keep="first")
        )
        rows = tree.join(starts, left_on="id", right_on="file", how="left", maintain_order="left")
        return Setup(tree, _parents_first(rows))

    @functools.cached_property
    def as_unpacked(self) -> Setup:
        """A tree like this one, made directory by directory in an order of its maker's own."""
        tree, order = self._workload.tree, None
        if self._lists_by_hash:
            inodes = tree["ino"].fill_null(0).rank("ordinal").to_numpy().astype(np.int64)
            order = walk_order(tree["parent"].fill_null(0).to_numpy(), inodes)
        return Setup(tree, order)

    @property
    def _lists_by_hash(self) -> bool:
        # Elsewhere a directory lists its entries in the order in which they were made.
        return family(self.manifest) == "ext"

    def read_seconds(self, setup: Setup, depth: int | None = None) -> float:
        """The predicted walk time of `setup` under the file system's own policy."""
        assert self.policy
        depth = self._workload.depth if depth is None else depth
        workload = Workload.of_tree(setup.tree, depth, setup.order)
        return walk_seconds(self._replayed(self.policy, workload, setup.groups))

    def recorded_seconds(self, choice: TunedPolicy) -> float:
        """The predicted walk time of the scenario's own steps under `choice`."""
        return walk_seconds(self._replayed(choice, self._workload))

    def _replayed(
        self, choice: TunedPolicy, workload: Workload, groups: int | None = None
    ) -> Assessment:
        assert self.scenario
        replay = choice.replay(workload, self.scenario.shape.changed(groups=groups))
        return Assessment(capture_of(replay, choice.name), self.model)


def _locality(assessment: Assessment) -> float:
    layout = assessment.of(analyse_layout)
    return (layout and layout.dir_locality) or 0.0


def _parents_first(rows: pl.DataFrame) -> Integers:
    # By "offset", with each directory just before the first thing below it.
    keys = rows["offset"].backward_fill().forward_fill().fill_null(0).to_list()
    parents = rows["parent"].to_list()
    for row in range(len(keys) - 1, 0, -1):
        keys[parents[row]] = min(keys[parents[row]], keys[row])
    return np.argsort(keys, kind="stable")
