# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading spools: the line protocol of docs/line-protocol.md, turned into a capture's tables."""
