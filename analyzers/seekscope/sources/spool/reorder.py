# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting rows in time order, in bounded memory."""

import polars as pl

# Seven seconds of the fastest tracer.
_MAX_HELD_ROWS = 3_000_000


class ReorderBuffer:
    """Holds rows for `nanoseconds`, so that those that arrive out of order can be sorted in."""

    def __init__(self, nanoseconds: int) -> None:
        self._nanoseconds = nanoseconds
        self._held: list[pl.DataFrame] = []
        self._last_released = 0
        self._newest = 0
        self.late = 0  # How many rows came after later ones had been released.
        self.span: tuple[int, int] | None = None  # The first and last time released.

    def add(self, rows: pl.DataFrame) -> None:
        """Hold `rows`, which may be in any order."""
        if not rows.height:
            return
        rows = _sorted_by_time(rows)
        # The median, so that one corrupt time far in the future does not release everything.
        self._newest = rows["time"][rows.height // 2]
        self._held.append(rows)

    @property
    def limit(self) -> int | None:
        """The time before which rows can be released; None if all can."""
        if not self._nanoseconds or sum(rows.height for rows in self._held) > _MAX_HELD_ROWS:
            return None
        return self._newest - self._nanoseconds

    def take(self, limit: int | None) -> pl.DataFrame | None:
        """Remove and return the rows before `limit`, sorted among themselves."""
        cuts = [
            rows.height if limit is None else int(rows["time"].search_sorted(limit, "left"))
            for rows in self._held
        ]
        pairs = list(zip(self._held, cuts, strict=True))
        self._held = [rows.slice(cut) for rows, cut in pairs if cut < rows.height]
        due = [rows.head(cut) for rows, cut in pairs if cut]
        return _sorted_by_time(pl.concat(due)) if due else None

    def clamp_late(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` from `take`, with late rows moved up to the last time released."""
        if self._nanoseconds and rows["time"][0] < self._last_released:
            self.late += int(rows["time"].search_sorted(self._last_released, "left"))
            rows = rows.with_columns(pl.col("time").clip(lower_bound=self._last_released))
        self._last_released = max(self._last_released, rows["time"][-1])
        self.span = (self.span[0] if self.span else rows["time"][0], self._last_released)
        return rows

    def release(self, *, everything: bool) -> pl.DataFrame | None:
        """Remove and return the rows that have been held long enough, or `everything`."""
        rows = self.take(None if everything else self.limit)
        return None if rows is None else self.clamp_late(rows)


def _sorted_by_time(rows: pl.DataFrame) -> pl.DataFrame:
    return rows if rows["time"].is_sorted() else rows.sort("time", maintain_order=True)
