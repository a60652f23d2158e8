# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per finding, named after its id. Each has:

TITLE                 a few words that complete "The main cause is ..."
NEEDS                 the `Evidence` without which it is not checked
check(assessment)     the finding, or None if the fault is absent or costs too little
remedies(assessment)  its remedies, the best first; None for one that does not apply
"""
