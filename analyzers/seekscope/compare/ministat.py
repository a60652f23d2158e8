# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ministat's text plot and table of figures, for one or two sets of measurements."""

from collections import Counter
from collections.abc import Callable, Sequence

from seekscope.compare.statistics import Summary

SYMBOLS = "x+"

_WIDTH = 74
_BOTH = "*"
_MAX_ROWS = 40


def plot(sets: Sequence[Summary]) -> list[str]:
    """Return a plot of each run, over bars of the mean (A), median (M) and standard deviation."""
    ends = [end for summary in sets for end in (summary.min, summary.max, *_spread(summary))]
    step = (max(ends) - min(ends)) / (_WIDTH - 1)
    if step == 0:
        return ["[no plot, span is zero width]"]
    origin = min(ends) - step / 2

    def column_of(value: float) -> int:
        return min(int((value - origin) / step), _WIDTH - 1)

    stacks = [Counter(map(column_of, summary.values)) for summary in sets]
    tallest = max(max(stack.values()) for stack in stacks)
    runs_per_mark = -(-tallest // _MAX_ROWS)
    rows = [_marks(stacks, below) for below in reversed(range(0, tallest, runs_per_mark))]
    border = f"+{'-' * _WIDTH}+"
    lines = [border, *(f"|{row}|" for row in [*rows, _bars(sets, column_of)]), border]
    if runs_per_mark > 1:
        lines.append(f"A mark stands for up to {runs_per_mark:,} runs.")
    return lines


def _spread(summary: Summary) -> tuple[float, float]:
    return summary.mean - (summary.stddev or 0), summary.mean + (summary.stddev or 0)


def _marks(stacks: Sequence[Counter[int]], height: int) -> str:
    """Return one row of the plot, with a mark for each stack that is taller than `height`."""
    cells = []
    for column in range(_WIDTH):
        here = [SYMBOLS[index] for index, stack in enumerate(stacks) if stack[column] > height]
        cells.append(_BOTH if len(here) > 1 else "".join(here) or " ")
    return "".join(cells)


def _bars(sets: Sequence[Summary], column_of: Callable[[float], int]) -> str:
    cells = [" "] * _WIDTH
    for summary in sets:
        left, right = map(column_of, _spread(summary))
        cells[left:right] = [cell.replace(" ", "_") for cell in cells[left:right]]
        cells[left] = cells[right] = "|"
        cells[column_of(summary.median)] = "M"
        cells[column_of(summary.mean)] = "A"
    return "".join(cells)


def table(sets: Sequence[Summary]) -> list[str]:
    """Return a table of the count, range, median, mean and standard deviation of each set."""
    headings = "".join(f"{heading:>14}" for heading in ("Min", "Max", "Median", "Avg", "Stddev"))
    lines = [f"    N{headings}"]
    for symbol, summary in zip(SYMBOLS, sets, strict=False):
        figures = (summary.min, summary.max, summary.median, summary.mean, summary.stddev)
        cells = ("-" if figure is None else f"{figure:.8g}" for figure in figures)
        lines.append(f"{symbol} {summary.n:3}" + "".join(f" {cell:>13}" for cell in cells))
    return lines
