# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting rows in time order, in bounded memory."""

import polars as pl

# Seven seconds of the fastest tracer.
MAX_HELD_ROWS = 3_000_000


class Window:
    """Holds rows until no earlier ones can be expected."""

    def __init__(self, nanoseconds: int) -> None:
        self._nanoseconds = nanoseconds
        self._held: list[pl.DataFrame] = []
        self._released = 0
        self._latest = 0
        self.late = 0  # Rows that came after their turn. They take the time of that moment.
        self.span: tuple[int, int] | None = None

    def add(self, rows: pl.DataFrame) -> None:
        """Take `rows`, in any order."""
        if not rows.height:
            return
        rows = _in_order(rows)
        # The median, as one wild time must not end the wait for everything else.
        self._latest = rows["time"][rows.height // 2]
        self._held.append(rows)

    @property
    def limit(self) -> int | None:
        """The time before which rows can be released; None if all can."""
        if not self._nanoseconds or sum(rows.height for rows in self._held) > MAX_HELD_ROWS:
            return None
        return self._latest - self._nanoseconds

    def take(self, limit: int | None) -> pl.DataFrame | None:
        """Remove and return the rows before `limit`, sorted among themselves."""
        cuts = [
            rows.height if limit is None else int(rows["time"].search_sorted(limit, "left"))
            for rows in self._held
        ]
        pairs = list(zip(self._held, cuts, strict=True))
        self._held = [rows.slice(cut) for rows, cut in pairs if cut < rows.height]
        due = [rows.head(cut) for rows, cut in pairs if cut]
        return _in_order(pl.concat(due)) if due else None

    def follow_on(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return taken `rows` with no time before those that went earlier."""
        if self._nanoseconds and rows["time"][0] < self._released:
            self.late += int(rows["time"].search_sorted(self._released, "left"))
            rows = rows.with_columns(pl.col("time").clip(lower_bound=self._released))
        self._released = max(self._released, rows["time"][-1])
        self.span = (self.span[0] if self.span else rows["time"][0], self._released)
        return rows

    def release(self, *, everything: bool) -> pl.DataFrame | None:
        """Return the rows whose turn has come."""
        rows = self.take(None if everything else self.limit)
        return None if rows is None else self.follow_on(rows)


def _in_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows if rows["time"].is_sorted() else rows.sort("time", maintain_order=True)
