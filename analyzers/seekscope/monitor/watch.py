# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `top` and `serve` share: a live recording in summary mode, and which probes still answer."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.live import Live, following

# Tracers print four times a second. One that has not for this long is frozen or cut off.
_SILENT_SECONDS = 1.0


class Watch:
    """A live recording whose figures are never those of a probe that has stopped answering."""

    def __init__(self, live: Live) -> None:
        self.live = live
        self._asked = time.monotonic()

    def manifest(self) -> Manifest:
        """Return the facts that go with the rows read since the last call.

        A probe that was silent or stopped meanwhile is listed as not recorded, so that its figures
        read as unknown and not as zero. Raises if a tracer has died.
        """
        manifest, now = self.live.manifest, time.monotonic()
        deaths = [each.text for each in manifest.notices if each.code == NoticeCode.PROBE_DIED]
        if deaths or not self.live.running:
            reasons = " ".join(deaths or manifest.warnings)
            raise SeekscopeError("a tracer stopped", reasons or "Run `seekscope doctor PATH`.")
        silent = self.live.silent_probes(since=min(self._asked, now - _SILENT_SECONDS))
        stopped = [each.probe for each in manifest.notices if each.why_incomplete]
        for probe in (probe for probe in silent if probe not in stopped):
            text = (
                f"The {probe} probe is silent: its tracer is frozen, or the connection has "
                "stalled. What it counts meanwhile will come at once when it answers."
            )
            manifest.notices.append(Notice(NoticeCode.PROBE_SILENT, text, probe))
        self._asked = now
        for each in manifest.notices:
            if each.why_incomplete and each.probe in manifest.probes:
                manifest.probes.remove(each.probe)
                manifest.not_recorded[each.probe] = each.why_incomplete
        return manifest


@contextlib.contextmanager
def watching(path: Path, host: str | None, backend: str, probes: str | None) -> Iterator[Watch]:
    """Yield once the probes are attached. `probes` is a list with commas, or None for all."""
    chosen = () if probes is None else tuple(probe.strip() for probe in probes.split(","))
    options = RecordOptions(mode="summary", host=host, backend=backend, probes=chosen, duration=0)
    with following(path, options) as live:
        yield Watch(live)
