# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per finding, named after its id. Each has:

TITLE                 a few words that complete "The main cause is ..."
NEEDS                 the `Evidence` without which it is not checked
PART_OF               the time that its cost is part of: see `PartOf`
check(assessment)     the finding, or None if the fault is absent or would save too little
remedies(assessment)  its remedies, the best first; None for one that does not apply
"""
