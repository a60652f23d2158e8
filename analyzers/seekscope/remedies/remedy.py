# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a remedy is: its words, its action, its price, and the way to predict its gain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl
from msgspec import Struct

from seekscope.capture.addresses import Integers
from seekscope.remedies.actions import Action
from seekscope.remedies.settings import Setting
from seekscope.render.blocks import Block, Paragraph, ShellCommand, Span

Task = Literal["read", "create"]

# Below either of these, a predicted gain is within the model's error or not worth the trouble.
_LEAST_SHARE = 0.05
_LEAST_SECONDS = 0.05  # A few seeks.
_LEAST_ROUGH_SHARE = 0.25


@dataclass(frozen=True)
class Gain:
    """Modelled seconds for one task on the tree, without a remedy and with it."""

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
        """Whether it is enough to recommend the remedy."""
        return self.share >= _LEAST_SHARE and self.seconds >= _LEAST_SECONDS


@dataclass(frozen=True)
class Setup:
    """One side of an experiment: how to build the tree on a scratch file system, and read it."""

    tree: pl.DataFrame  # As in a Workload. A walk takes its rows in order.
    order: Integers | None = None  # The order in which its rows are created, if it is another.
    mount_options: Sequence[str] = ("noatime",)
    groups: int | None = None  # For a new file system. None is the real one, as aged as it is.
    # It is the user's own tree. Only where that cannot be cloned is it built from `tree`.
    is_existing: bool = False
    change: Literal["copy", "relayout"] | None = None  # The command that is run on it first.
    reader: Literal["walk", "disk-order", "inode-order"] = "walk"


@dataclass(frozen=True)
class Forecast:
    """A predicted gain, and the experiment with which `fix --try` can check it."""

    gain: Gain
    experiment: tuple[Setup, Setup] | None = None  # Without the remedy, and with it.
    is_rough: bool = False  # It may be a tenth of the time off, as a replay of an allocator is.
    obstacle: str | None = None  # What keeps the gain from being larger: "the disk is full".

    @property
    def worthwhile(self) -> bool:
        """Whether the gain is enough, and beyond the prediction's own error."""
        is_clear = not self.is_rough or self.gain.share >= _LEAST_ROUGH_SHARE
        return self.gain.worthwhile and is_clear


class Fix(Struct, kw_only=True):
    """A remedy as reports print it and bench results store it. See `Remedy` for the fields."""

    id: str
    summary: str
    command: str | None = None
    new_files_only: bool = False
    caveat: str | None = None
    obstacle: str | None = None


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """One fix for one file system. Its text is whole sentences that are safe to print."""

    id: str
    summary: str
    action: Action | None = None  # None if no command can do it.
    new_files_only: bool = False
    caveat: str | None = None  # What it costs: space, sharing, durability or downtime.
    obstacle: str | None = None  # Why it would fail or do harm here. Its command is then withheld.
    # It gives up safety or affects the whole machine, so `fix --apply` takes it only by name.
    only_by_name: bool = False
    predict: Callable[[], Forecast | None] = lambda: None  # Slow, so only `fix` calls it.

    def fix(self) -> Fix:
        """Return what reports print."""
        return Fix(
            id=self.id,
            summary=self.summary,
            command=self.action.command() if self.action and not self.obstacle else None,
            new_files_only=self.new_files_only,
            caveat=self.caveat,
            obstacle=self.obstacle,
        )

    def settings(self) -> Sequence[Setting]:
        """Return the reversible settings that `fix --apply` would change."""
        return self.action.settings() if self.action and not self.obstacle else ()


def fix_blocks(fix: Fix) -> list[Block]:
    """Return what follows a fix's summary: its caveat and its command, or its obstacle."""
    if fix.obstacle:
        return [Paragraph((Span("Not possible: ", "warning"), fix.obstacle))]
    caveat = [Paragraph((Span("Caution: ", "warning"), fix.caveat))] if fix.caveat else []
    return [*caveat, *([ShellCommand(fix.command)] if fix.command else [])]
