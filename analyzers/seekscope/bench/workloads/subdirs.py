# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Make 150,000 directories, flat or in two levels; write, read and remove files in them."""

import math
import random
from typing import Literal

import msgspec

from seekscope.bench.plan import DEFAULT_SIZE, Phase, Plan, lines

EXERCISES = r"dirhash|htree|dx_|dir2|add_entry|find_entry|direnter|dirremove|nlink|inc_count"

_DIRECTORIES, _FILES = 150_000, 100_000


class Parameters(msgspec.Struct):
    """`layout` is one directory of them all, or two levels of about the square root each."""

    layout: Literal["flat", "two-level"] = "flat"


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """David Malone's test. One seed picks the same leaves for the files in both layouts."""
    count = max(4, round(_DIRECTORIES * scale))
    if parameters.layout == "flat":
        width, parents, leaves = count, [], [f"top/{number}" for number in range(count)]
    else:
        width = math.ceil(math.sqrt(count))
        parents = [f"top/{number}" for number in range(math.ceil(count / width))]
        leaves = [f"top/{number // width}/{number % width}" for number in range(count)]
    homes = random.Random(f"subdirs {seed}").choices(leaves, k=max(4, round(_FILES * scale)))
    data = {
        "dirs": lines(["top", *parents, *leaves]),
        "files": lines(f"{home}/f{number}" for number, home in enumerate(homes)),
    }
    phases = [
        Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
        Phase("write", """awk '{ print $0 > $0; close($0) }' "$DATA/files\""""),
        Phase("read", 'xargs cat <"$DATA/files" >/dev/null'),
        Phase("rm", "rm -rf top"),
    ]
    return Plan(phases, data, size=DEFAULT_SIZE * math.ceil(scale), subdirectories=width)
