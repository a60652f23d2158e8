# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`relayout`: moving files' data into the order in which it is read, while it is in use."""
