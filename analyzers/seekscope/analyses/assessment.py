# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One capture on one disk model, and the analyses that have been run on it."""

import functools
from collections.abc import Callable, Sequence
from typing import Self, TypeVar, cast

from seekscope.capture.reader import Capture
from seekscope.capture.schema import PROBE_TABLES
from seekscope.capture.tree import Tree
from seekscope.disk.choice import select_model, select_models
from seekscope.disk.models import DiskModel
from seekscope.disk.simulator import PricedRequests
from seekscope.filesystems.filesystem import FileSystem
from seekscope.filesystems.known import filesystem_of

_T = TypeVar("_T")


class Assessment:
    """What analyses, findings and reports read. An analysis is a function of an assessment."""

    def __init__(
        self, capture: Capture, model: DiskModel | None = None, *, latency: float | None = None
    ) -> None:
        self.capture = capture
        self.manifest = capture.manifest
        self.model = model or select_models([capture])[0]
        self.latency = latency  # A network round trip, in seconds, to predict dead time at.
        self._results: dict[object, object] = {}

    @classmethod
    def on_disk(cls, capture: Capture, disk: str | None, span: str | None) -> Self:
        """Return `capture` on the model that --disk and --span ask for."""
        return cls.side_by_side([capture], disk, span)[0]

    @classmethod
    def side_by_side(
        cls,
        captures: Sequence[Capture],
        disk: str | None,
        span: str | None,
        *,
        latency: float | None = None,
    ) -> list[Self]:
        """Return `captures`, which are to be compared, on models that share one span."""
        pairs = zip(captures, select_models(captures, disk, span), strict=True)
        return [cls(capture, model, latency=latency) for capture, model in pairs]

    @functools.cached_property
    def on_spinning_disk(self) -> "Assessment | None":
        """The capture on `hdd`, if its own model is flash only because it is a loop device.

        That is mostly a test rig in memory, whose layout is meant for a real disk.
        """
        disks, model = self.manifest.disks, self.model
        on_loop = bool(disks) and all(disk.name.startswith("loop") for disk in disks)
        if not (on_loop and model.basis == "latencies" and model.medium == "flash"):
            return None
        return Assessment(self.capture, select_model(self.manifest))

    @functools.cached_property
    def filesystem(self) -> FileSystem:
        """The capture's file system. If it is unknown, it gives cautious answers."""
        return filesystem_of(self.manifest)

    @functools.cached_property
    def requests(self) -> PricedRequests:
        """The traced reads and writes, with what each costs on the model."""
        return PricedRequests(self.capture, self.model)

    @functools.cached_property
    def tree(self) -> Tree:
        """The scanned tree, with all the columns of the table "files". It is empty with no scan."""
        return Tree(self.capture.table("files"))

    def of(self, analysis: Callable[[Self], _T]) -> _T:
        """Return the result of `analysis`, which runs only the first time.

        There is no lock: threads that ask at once may each run it, and get equal results.
        """
        if analysis not in self._results:
            self._results[analysis] = analysis(self)
        return cast(_T, self._results[analysis])

    def why_not_recorded(self, probe: str) -> str | None:
        """Return why the capture says nothing about what `probe` traces, or None if it does."""
        if probe == "names" and (reason := self.filesystem.why_no_lookups()):
            return reason
        if probe in self.manifest.probes or PROBE_TABLES[probe] in self.capture.tables:
            return None
        return self.manifest.not_recorded.get(probe, "it was not recorded")

    def undercounts(self, probe: str) -> bool:
        """Return whether events of `probe` may be missing, so that its counts are lower bounds."""
        if self.manifest.complete:
            return False
        affected = [each.probe for each in self.manifest.notices if each.why_incomplete]
        if self.manifest.lost_events:
            affected += self.capture.table("losses")["probe"].to_list() or [None]
        return probe in affected or None in affected
