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
    """Draw a mark for each run, over a bar of the mean (A), median (M) and standard deviation."""
    ends = [end for one in sets for end in (one.min, one.max, *_spread(one))]
    step = (max(ends) - min(ends)) / (_WIDTH - 1)
    if step == 0:
        return ["[no plot, span is zero width]"]
    origin = min(ends) - step / 2

    def place(value: float) -> int:
        return min(int((value - origin) / step), _WIDTH - 1)

    stacks = [Counter(map(place, one.values)) for one in sets]
    tallest = max(max(stack.values()) for stack in stacks)
    runs_per_mark = -(-tallest // _MAX_ROWS)
    rows = [_marks(stacks, below) for below in reversed(range(0, tallest, runs_per_mark))]
    border = f"+{'-' * _WIDTH}+"
    lines = [border, *(f"|{row}|" for row in [*rows, _bars(sets, place)]), border]
    if runs_per_mark > 1:
        lines.append(f"A mark stands for up to {runs_per_mark:,} runs.")
    return lines


def _spread(one: Summary) -> tuple[float, float]:
    return one.mean - (one.stddev or 0), one.mean + (one.stddev or 0)


def _marks(stacks: Sequence[Counter[int]], below: int) -> str:
    cells = []
    for column in range(_WIDTH):
        here = [SYMBOLS[index] for index, stack in enumerate(stacks) if stack[column] > below]
        cells.append(_BOTH if len(here) > 1 else "".join(here) or " ")
    return "".join(cells)


def _bars(sets: Sequence[Summary], place: Callable[[float], int]) -> str:
    cells = [" "] * _WIDTH
    for one in sets:
        left, right = map(place, _spread(one))
        cells[left:right] = [cell.replace(" ", "_") for cell in cells[left:right]]
        cells[left] = cells[right] = "|"
        cells[place(one.median)] = "M"
        cells[place(one.mean)] = "A"
    return "".join(cells)


def table(sets: Sequence[Summary]) -> list[str]:
    """List the count, range, median, mean and standard deviation of each set."""
    headings = "".join(f"{heading:>14}" for heading in ("Min", "Max", "Median", "Avg", "Stddev"))
    lines = [f"    N{headings}"]
    for symbol, one in zip(SYMBOLS, sets, strict=False):
        figures = (one.min, one.max, one.median, one.mean, one.stddev)
        cells = ("-" if figure is None else f"{figure:.8g}" for figure in figures)
        lines.append(f"{symbol} {one.n:3}" + "".join(f" {cell:>13}" for cell in cells))
    return lines
