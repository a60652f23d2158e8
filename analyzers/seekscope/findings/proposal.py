# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A fix with its predicted gain, the experiment that would prove it, and what would apply it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl
from msgspec import Struct

from seekscope.capture.addresses import Integers
from seekscope.findings.finding import Fix

Task = Literal["read", "create"]

# Below either of these, a predicted gain is within the model's error or not worth the trouble.
_LEAST_SHARE = 0.05
_LEAST_SECONDS = 0.01


@dataclass(frozen=True)
class Gain:
    """Modelled seconds for one task on the tree, without a fix and with it."""

    task: Task
    before_seconds: float
    after_seconds: float

    @property
    def seconds(self) -> float:
        """The time saved."""
        return self.before_seconds - self.after_seconds

    @property
    def share(self) -> float:
        """The share of the time that is saved."""
        return self.seconds / self.before_seconds if self.before_seconds else 0.0

    @property
    def worthwhile(self) -> bool:
        """Whether it is enough to recommend the fix."""
        return self.share >= _LEAST_SHARE and self.seconds >= _LEAST_SECONDS


@dataclass(frozen=True)
class Setup:
    """One side of an experiment: how to build the tree on a scratch file system, and read it."""

    tree: pl.DataFrame  # As in a Workload. A walk takes its rows in order.
    order: Integers | None = None  # In which its rows are made, if not that one.
    mount_options: Sequence[str] = ("noatime",)
    groups: int | None = None  # If not as many as the real file system has.
    in_disk_order: bool = False


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    """A reversible setting, and the value that it should have."""

    # How a mount keeps atimes or writes; a chattr flag; a sysctl.
    kind: Literal["atime", "sync", "flag +T", "flag +S", "flag +D", "sysctl"]
    target: str  # A sysctl's name, or a path as `names.printable` writes it.
    value: str
    identity: str = ""  # The mount's device or the file's inode, so that no other is changed.


@dataclass(frozen=True)
class Proposal:
    """One fix for one tree."""

    fix: Fix
    gain: Gain | None = None
    experiment: tuple[Setup, Setup] | None = None  # Without the fix, and with it.
    changes: Sequence[Change] = ()
    # It trades away safety or touches the whole machine, so it is applied only when named.
    only_by_name: bool = False
    # Where there is no prediction: what the finding that suggests it costs.
    at_most_seconds: float | None = None
