# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name-cache rows of the table "counters". Misses are rows of the table "names" instead."""

__all__ = ["DOTDOT_STEPS", "HITS", "HITS_BY_PARENT", "NEGATIVE_HITS", "NEGATIVE_HITS_BY_PARENT"]

# Each second, with no key. A ".." step is not counted as a hit.
HITS = "names.hits"
NEGATIVE_HITS = "names.negative_hits"
DOTDOT_STEPS = "names.dotdot_steps"

# Once, at the end. `key` is the directory's inode number, and `label` its name where known. A probe
# may leave directories out, so these need not add up to the totals.
HITS_BY_PARENT = "names.hits_by_parent"
NEGATIVE_HITS_BY_PARENT = "names.negative_hits_by_parent"
