# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per finding, named after its id.

Each has `TITLE`, a few words that complete "The main cause is ...", and
`check(assessment) -> Finding | None`.
"""
