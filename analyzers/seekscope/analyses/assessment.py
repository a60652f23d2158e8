# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One capture on one disk model, and the analyses that have been run on it."""

from collections.abc import Callable
from typing import Self, TypeVar, cast

from seekscope.capture.reader import Capture
from seekscope.disk.models import DiskModel, select_model

_T = TypeVar("_T")


class Assessment:
    """What findings and views read. An analysis is a pure function of an assessment."""

    def __init__(
        self, capture: Capture, model: DiskModel | None = None, *, latency: float | None = None
    ) -> None:
        self.capture = capture
        self.manifest = capture.manifest
        self.model = model or select_model(capture.manifest)
        self.latency = latency  # A network round trip, in seconds, to predict dead time at.
        self._results: dict[object, object] = {}

    def of(self, analysis: Callable[[Self], _T]) -> _T:
        """Return the result of `analysis`, which runs only the first time."""
        if analysis not in self._results:
            self._results[analysis] = analysis(self)
        return cast(_T, self._results[analysis])
