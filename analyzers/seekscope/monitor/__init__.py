# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`top` and `serve`: a live recording, a second at a time."""
