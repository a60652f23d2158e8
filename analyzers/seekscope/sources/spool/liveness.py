# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Telling a tracer that has nothing to report from one that is frozen.

A tracer prints `alive` several times a second, and the agent prints `tick` once a second.
"""

import collections
from collections.abc import Mapping

import numpy as np

from seekscope.capture.manifest import PROBES
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.spool.lines import Lines, Selection

# A tracer that prints nothing through this many ticks has fallen silent.
_SILENT_TICKS = 5
_FROZEN_TICKS = 60  # After this many it is no longer waited for.


class Liveness:
    """Watches each probe from its first `alive` line to its `exit` line."""

    def __init__(self) -> None:
        self.activity = collections.Counter[str]()  # By probe: grows when the probe prints.
        self._silent_ticks: dict[str, int] = {}  # By probe: the ticks since its last line.
        self._longest_silence = collections.Counter[str]()
        self._quiet_beats = collections.Counter[str]()  # By probe: `alive` lines since an event.

    def read(self, lines: Lines, events: Mapping[str, Selection]) -> Selection:
        """Read a block of `lines`, and return which of them are `alive`, `tick` or `exit`.

        `events` selects each probe's events. They count too, as a tracer that is catching up with
        a burst prints `alive` late.
        """
        beats = lines.tagged(b"alive") | lines.tagged(b"tick") | lines.tagged(b"exit")
        start = 0
        for index, line in zip(np.flatnonzero(beats).tolist(), lines.each(beats), strict=True):
            self._note_events(events, slice(start, index))
            start = index
            tag, probe, *_ = line.decode("ascii", "replace").split("\t")
            if tag == "alive" and probe in PROBES:
                self._silent_ticks[probe] = 0
                self._quiet_beats[probe] += 1
                self.activity[probe] += 1
            elif tag == "exit":
                self._silent_ticks.pop(probe, None)
            elif tag == "tick":
                self._tick()
        self._note_events(events, slice(start, None))
        return beats

    def _note_events(self, events: Mapping[str, Selection], lines: slice) -> None:
        for probe in self._silent_ticks:
            if events[probe][lines].any():
                self._silent_ticks[probe] = self._quiet_beats[probe] = 0
                self.activity[probe] += 1

    def _tick(self) -> None:
        for probe in self._silent_ticks:
            self._silent_ticks[probe] += 1
        self._longest_silence |= collections.Counter(self._silent_ticks)

    def all_quiet_for(self, beats: int) -> bool:
        """Return whether each probe is frozen, or has said `alive` so often since an event."""
        return all(
            self._quiet_beats[probe] >= beats or ticks >= _FROZEN_TICKS
            for probe, ticks in self._silent_ticks.items()
        )

    def restart_quiet(self) -> None:
        """Count only the `alive` lines from here on."""
        self._quiet_beats.clear()

    def forget_silences(self) -> None:
        """Leave the silences that have ended out of `notices`."""
        self._longest_silence.clear()

    def notices(self) -> list[Notice]:
        """Return a notice for each probe that fell silent at any time."""
        return [
            Notice(
                NoticeCode.PROBE_SILENT,
                f"The {probe} probe was silent for about {ticks} s, as if its tracer was frozen, "
                "so its figures may be incomplete.",
                probe,
            )
            for probe, ticks in self._longest_silence.items()
            if ticks >= _SILENT_TICKS
        ]
