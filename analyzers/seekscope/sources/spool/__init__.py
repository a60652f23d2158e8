# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading spools: the line protocol of docs/line-protocol.md, turned into a capture's tables."""

from seekscope.sources.spool.convert import is_spool, open_spool, read_spool

__all__ = ["is_spool", "open_spool", "read_spool"]
