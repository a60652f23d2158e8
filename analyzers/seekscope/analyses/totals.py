# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sums by key over a table that arrives in parts."""

import polars as pl

__all__ = ["Totals"]


class Totals:
    """Keeps one row per key, so memory grows with the keys and not with the trace."""

    def __init__(self, *keys: str, **sums: pl.Expr) -> None:
        self._keys = keys
        self._sums = sums
        self.table = pl.DataFrame(schema=dict.fromkeys([*keys, *sums], pl.Int64))

    def add(self, rows: pl.DataFrame) -> None:
        """Add the aggregates of `rows`."""
        if not rows.height:
            return
        new = rows.group_by(self._keys).agg(**self._sums)
        # Polars counts in 32 bits, which a long trace can overflow.
        new = new.with_columns(
            pl.col(name).cast(pl.Int64) for name in self._sums if new.schema[name].is_integer()
        )
        self.table = self.table.vstack(new).group_by(self._keys).sum() if self.table.height else new

    def count(self, name: str) -> int:
        """The sum of an integer column over all keys."""
        return int(self.table[name].sum())

    def amount(self, name: str) -> float:
        """The sum of a column over all keys."""
        return float(self.table[name].sum())

    def top(self, name: str, count: int) -> pl.DataFrame:
        """The rows with the most of `name`, in an order that ties cannot change."""
        order = [name, *self._keys]
        return self.table.sort(order, descending=[True] + [False] * len(self._keys)).head(count)
