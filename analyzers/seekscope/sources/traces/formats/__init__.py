# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per text format, with `formats(head)`: the `TextFormat`s that may fit those lines."""
