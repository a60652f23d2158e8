# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The output of `go test -bench`. Each line is one run of one benchmark."""

import collections
import re

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.compare.columns import column_index
from seekscope.compare.comparison import Sample

# The name and the number of iterations, then pairs of a value and its unit.
_RESULT = re.compile(r"Benchmark(\S+)\s+[0-9]+((?:\s+-?[0-9]{1,20}(?:\.[0-9]+)?\s+[^\d\s]\S*)+)")
_FIRST_VALUE = 2  # The index of its column.


def read_go_benchmarks(text: str, name: str, column: str | None) -> Sample | None:
    """Return a metric such as "Walk-8.ns/op" for each benchmark and unit, or None if there is none.

    `column` picks one unit, by its name or by the number of its values' column.
    """
    runs = collections.defaultdict[tuple[str, str], list[float]](list)
    package, found, failed = "", False, False
    for line in map(str.strip, text.splitlines()):
        package = line.removeprefix("pkg:").strip() if line.startswith("pkg:") else package
        failed |= line.startswith("--- FAIL")
        if match := _RESULT.fullmatch(line):
            found, words = True, match[2].split()
            for at in range(0, len(words), 2):
                value, unit = words[at : at + 2]
                if column in (None, unit) or column_index(column) == _FIRST_VALUE + at:
                    runs[package, f"{match[1]}.{unit}"].append(float(value))
    if not found:
        return None
    if not runs:
        raise SeekscopeError(
            f"{name} has Go's benchmarks, but no values in column {printable(column or '')}",
            "Leave out --column, or give it a unit such as ns/op.",
        )
    several = len({package for package, _ in runs}) > 1
    metrics = {printable(".".join(key) if several else key[1]): each for key, each in runs.items()}
    warnings = [f"{name} has benchmarks that failed, which are left out."] if failed else []
    return Sample(name, metrics, warnings=warnings)
